#include "runtime/index.h"

#include <sys/mman.h>

enum {
    ROWS_PER_NODE = 8,
    LEAST_WINDOW = 256,
    TRIES_PER_WINDOW =
        16, // after so many, a wide row looks further ahead, where the table is sparser
};

struct table {
    bool ours, overflowed;
    uint32_t entries;
    uint64_t draws;
    uint32_t slots[]; // a node's offset in bytes, or 0
};

static struct table *table;
static uint8_t *rows_taken; // never cleared, as a node may still hold a row that has moved
static uint32_t row_count;

static size_t slot_count(void) {
    return (size_t)row_count + ARENA_FUNCTIONS;
}

static size_t table_size(void) {
    return sizeof *table + slot_count() * sizeof(uint32_t) + row_count / 8;
}

void index_destroy(void) {
    if (table)
        SYSTEM_CALL(SYS_munmap, table, table_size());
    table = NULL;
}

bool index_create(void) {
    row_count = arena_node_count(&runtime.settings) * ROWS_PER_NODE;
    size_t size = table_size();
    if (table)
        SYSTEM_CALL(SYS_madvise, table, size, MADV_DONTNEED);
    else if (!(table = map_private(size)))
        return false;
    SYSTEM_CALL(SYS_madvise, table, size, MADV_WIPEONFORK);
    rows_taken = (uint8_t *)&table->slots[slot_count()];
    rows_taken[0] = 1;
    table->ours = true;
    return true;
}

bool index_is_ours(void) {
    return table->ours;
}

bool index_is_whole(void) {
    return !table->overflowed;
}

uint32_t *index_empty_row(void) {
    return table->slots;
}

static struct arena_node *node_in(const uint32_t *slot) {
    return (struct arena_node *)((char *)process_nodes + LOAD(*slot));
}

static uint32_t offset_of(const struct arena_node *node) {
    return (uint32_t)((const char *)node - (const char *)process_nodes);
}

struct arena_node *index_find(const struct arena_node *parent, uint32_t function) {
    struct arena_node *node = node_in(&LOAD(parent->row)[function]);
    return node->function == function ? node : NULL;
}

// The first of a list of siblings that belongs in their row, or NULL.
static const struct arena_node *next_call(uint32_t number) {
    for (; number; number = process_nodes[number].sibling)
        if (process_nodes[number].function &&
            (process_nodes[number].parent & (ARENA_VIA | ARENA_TRUNCATED)) != ARENA_VIA)
            return &process_nodes[number];
    return NULL;
}

static bool fits(const uint32_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        if (LOAD(row[child->function]))
            return false;
    return true;
}

static void vacate(uint32_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        COMPARE_AND_SWAP(row[child->function], offset_of(child), 0);
}

// A signal handler may have added a twin of the child, which serves as well.
static bool place(uint32_t *row, const struct arena_node *child) {
    uint32_t *slot = &row[child->function];
    return COMPARE_AND_SWAP(*slot, 0, offset_of(child)) ||
           node_in(slot)->function == child->function;
}

static bool occupy(uint32_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling)) {
        if (!place(row, child)) {
            vacate(row, children);
            return false;
        }
    }
    return true;
}

static uint32_t *take_row(uint64_t start, uint64_t window, uint32_t children) {
    uint64_t draw = FETCH_ADD(table->draws, 1) * 0x9e3779b97f4a7c15;
    uint32_t number = (uint32_t)(start + ((draw >> 32) * window >> 32));
    uint32_t *row = &table->slots[number];
    uint8_t bit = (uint8_t)(1 << number % 8);
    bool taken = fits(row, children) && !(FETCH_OR(rows_taken[number / 8], bit) & bit);
    return taken && occupy(row, children) ? row : NULL;
}

// Rows are taken from a front that moves with the number of entries, so that paths which began
// together lie together, and three fifths of the slots stay free.
static void move_row(struct arena_node *parent) {
    uint32_t children = LOAD(parent->last_child), *old = LOAD(parent->row);
    uint64_t front = (uint64_t)table->entries * 5 / 2;
    for (uint64_t window = LEAST_WINDOW; front + window <= row_count; window *= 2) {
        for (int i = 0; i < TRIES_PER_WINDOW; i++) {
            uint32_t *row = take_row(front, window, children);
            if (!row)
                continue;
            STORE(parent->row, row);
            if (old != index_empty_row())
                vacate(old, children);
            return;
        }
    }
    table->overflowed = true;
}

void index_add(struct arena_node *parent, const struct arena_node *child) {
    uint32_t *row = LOAD(parent->row);
    FETCH_ADD(table->entries, 1);
    if (row == index_empty_row() || !place(row, child))
        move_row(parent);
}

void index_add_shortcut(struct arena_node *parent, const struct arena_node *node) {
    if (LOAD(parent->row) == index_empty_row()) {
        FETCH_ADD(table->entries, 1);
        move_row(parent);
    }
    uint32_t *row = LOAD(parent->row);
    if (row != index_empty_row())
        place(row, node);
}
