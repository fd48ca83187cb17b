#include "runtime/tree/index.h"

#include "base/own_memory.h"

enum {
    LEAST_WINDOW = 16,
    TRIES_PER_WINDOW =
        16, // after so many, a wide row looks further ahead, where there is more room
};

uint32_t last_row;
uint16_t first_places[ARENA_FUNCTIONS];

// The first of a list of siblings that belongs in their row, or NULL.
static struct arena_node *next_call(uint32_t number) {
    for (; number; number = process_nodes[number].sibling)
        if (process_nodes[number].function &&
            (process_nodes[number].parent & (ARENA_VIA | ARENA_TRUNCATED)) != ARENA_VIA)
            return &process_nodes[number];
    return NULL;
}

static bool fits(uint32_t row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        if (LOAD(first_place(row, child->function)->tagged_count))
            return false;
    return true;
}

// Only from the same row can a function with the same place have reached the same entry.
static bool is_siblings(const struct row_entry *entry, uint32_t function) {
    uint32_t holder = tag_of(entry);
    return holder && holder < SECOND_PLACE && holder != function &&
           place_of(holder) == place_of(function);
}

// A signal handler may have added a twin of the child, which serves as well.
static bool place(uint32_t row, struct arena_node *child) {
    struct row_entry *entry = first_place(row, child->function);
    uint64_t tag = child->function;
    if (is_siblings(entry, child->function)) {
        STORE(first_places[tag], (uint16_t)(LOAD(first_places[tag]) | HAS_SECOND_PLACE));
        entry = second_place(row, child->function);
        tag += SECOND_PLACE;
    }
    struct row_entry *old = child->entry ? &local.table[child->entry] : NULL;
    uint64_t tagged_count = tag << COUNT_BITS | (old ? count_in(old->tagged_count) : 0);
    if (!OWN_COMPARE_AND_SWAP(entry->tagged_count, 0, tagged_count))
        return index_find(row, child->function);
    STORE(entry->callee.word, reference_to(child).word);
    STORE(child->entry, (uint32_t)(entry - local.table));
    if (old) {
        STORE(old->callee.word, 0);
        STORE(old->tagged_count, 0);
    }
    return true;
}

static bool occupy(uint32_t row, uint32_t children) {
    for (struct arena_node *child = next_call(children); child; child = next_call(child->sibling))
        if (!place(row, child))
            return false;
    return true;
}

static uint32_t take_row(uint64_t start, uint64_t window, uint32_t children) {
    uint64_t draw = ++local.index->draws * 0x9e3779b97f4a7c15;
    uint32_t number = (uint32_t)(start + ((draw >> 32) * window >> 32)), row = number * ENTRY_SIZE;
    uint8_t *bits = &local.index->rows_taken[number / 8], before = LOAD(*bits);
    uint8_t bit = (uint8_t)(1 << number % 8);
    bool taken =
        !(before & bit) && fits(row, children) && OWN_COMPARE_AND_SWAP(*bits, before, before | bit);
    return taken && occupy(row, children) ? row : 0;
}

static uint32_t lowest_place(uint32_t children) {
    uint32_t lowest = FIRST_PLACES - 1;
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        lowest = place_of(child->function) < lowest ? place_of(child->function) : lowest;
    return lowest;
}

// Rows are taken at the end of what is in use, so that paths which began together lie together.
static bool move_row(struct arena_node *parent) {
    uint32_t children = LOAD(parent->last_child);
    uint64_t start = table_in_use(local.thread->entries) - lowest_place(children);
    for (uint64_t window = LEAST_WINDOW; start + window <= row_count(&runtime.settings);
         window *= 2) {
        for (int i = 0; i < TRIES_PER_WINDOW; i++) {
            uint32_t row = take_row(start, window, children);
            if (row) {
                STORE(parent->row, row);
                index_refresh(parent);
                return true;
            }
        }
    }
    return false;
}

// A signal handler must not move a row, since the stub that it interrupted may be about to count
// there. The mark also stands during a move, which a handler may cut short.
void index_add(struct arena_node *parent, struct arena_node *child) {
    uint32_t row = LOAD(parent->row);
    local.thread->entries += !child->entry && !local.past_signal;
    __builtin_prefetch(&local.table[table_in_use(local.thread->entries) + FIRST_PLACES], true);
    if (row && !local.past_signal && place(row, child))
        return;
    OWN_OR(parent->parent, ARENA_UNINDEXED);
    uint32_t children = LOAD(parent->last_child);
    if (!local.past_signal && move_row(parent) && children == LOAD(parent->last_child))
        OWN_AND(parent->parent, ~ARENA_UNINDEXED);
}

void index_count(struct arena_node *node) {
    const uint64_t carry = 1ULL << 32;
    uint64_t *tagged_count = &local.table[node->entry].tagged_count;
    bool carries = node->entry && count_in(*tagged_count) >= carry;
    if (carries)
        OWN_ADD(*tagged_count, -carry);
    OWN_ADD(node->calls, carries ? carry + 1 : 1);
    index_refresh(node);
}
