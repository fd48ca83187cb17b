#include "runtime/index.h"

enum {
    ROWS_PER_NODE = 8,
    LEAST_WINDOW = 256,
    TRIES_PER_WINDOW =
        16, // after so many, a wide row looks further ahead, where the table is sparser
};

static uint32_t row_count(void) {
    return arena_node_count(&runtime.settings) * ROWS_PER_NODE;
}

static size_t slot_count(void) {
    return (size_t)row_count() + ARENA_FUNCTIONS;
}

size_t index_size(void) {
    return slot_count() * sizeof(int64_t) + row_count() / 8;
}

// Depth first, or NULL after the last.
static struct arena_node *next_in_tree(const struct arena_node *node,
                                       const struct arena_node *root) {
    if (node->last_child)
        return &process_nodes[node->last_child];
    while (node != root && !node->sibling)
        node = &process_nodes[node->parent & ARENA_PARENT];
    return node == root ? NULL : &process_nodes[node->sibling];
}

void index_begin(struct index *index, void *memory, struct arena_node *root) {
    *index = (struct index){.slots = memory,
                            .rows_taken = (uint8_t *)((int64_t *)memory + slot_count())};
    for (struct arena_node *node = root; node; node = next_in_tree(node, root))
        node->row = node->tail_row = runtime.blank;
}

bool index_is_whole(void) {
    return !local.index->overflowed;
}

// The first of a list of siblings that belongs in their row, or NULL.
static const struct arena_node *next_call(uint32_t number) {
    for (; number; number = process_nodes[number].sibling)
        if (process_nodes[number].function &&
            (process_nodes[number].parent & (ARENA_VIA | ARENA_TRUNCATED)) != ARENA_VIA)
            return &process_nodes[number];
    return NULL;
}

static bool fits(const int64_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        if (LOAD(row[child->function]))
            return false;
    return true;
}

static void vacate(int64_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling))
        COMPARE_AND_SWAP(row[child->function], reference_to(child), 0);
}

// A signal handler may have added a twin of the child, which serves as well.
static bool place(int64_t *row, const struct arena_node *child) {
    int64_t *slot = &row[child->function];
    return COMPARE_AND_SWAP(*slot, 0, reference_to(child)) ||
           node_at(LOAD(*slot))->function == child->function;
}

static bool occupy(int64_t *row, uint32_t children) {
    for (const struct arena_node *child = next_call(children); child;
         child = next_call(child->sibling)) {
        if (!place(row, child)) {
            vacate(row, children);
            return false;
        }
    }
    return true;
}

static int64_t *take_row(uint64_t start, uint64_t window, uint32_t children) {
    uint64_t draw = FETCH_ADD(local.index->draws, 1) * 0x9e3779b97f4a7c15;
    uint32_t number = (uint32_t)(start + ((draw >> 32) * window >> 32));
    int64_t *row = &local.index->slots[number];
    uint8_t bit = (uint8_t)(1 << number % 8);
    bool taken = fits(row, children) && !(FETCH_OR(local.index->rows_taken[number / 8], bit) & bit);
    return taken && occupy(row, children) ? row : NULL;
}

// Rows are taken from a front that moves with the number of entries, so that paths which began
// together lie together, and three fifths of the slots stay free.
static void move_row(struct arena_node *parent) {
    uint32_t children = LOAD(parent->last_child);
    int64_t *old = LOAD(parent->row);
    uint64_t front = (uint64_t)local.index->entries * 5 / 2;
    for (uint64_t window = LEAST_WINDOW; front + window <= row_count(); window *= 2) {
        for (int i = 0; i < TRIES_PER_WINDOW; i++) {
            int64_t *row = take_row(front, window, children);
            if (!row)
                continue;
            STORE(parent->row, row);
            if (old != runtime.blank)
                vacate(old, children);
            return;
        }
    }
    local.index->overflowed = true;
}

void index_restore(struct arena_node *parent) {
    if (LOAD(parent->row) != runtime.blank || !index_is_whole() || !next_call(parent->last_child))
        return;
    for (const struct arena_node *child = next_call(parent->last_child); child;
         child = next_call(child->sibling))
        FETCH_ADD(local.index->entries, 1);
    move_row(parent);
}

void index_add(struct arena_node *parent, const struct arena_node *child) {
    int64_t *row = LOAD(parent->row);
    FETCH_ADD(local.index->entries, 1);
    if (row == runtime.blank || !place(row, child))
        move_row(parent);
}

void index_add_shortcut(struct arena_node *parent, const struct arena_node *node) {
    if (LOAD(parent->row) == runtime.blank) {
        FETCH_ADD(local.index->entries, 1);
        move_row(parent);
    }
    int64_t *row = LOAD(parent->row);
    if (row != runtime.blank)
        place(row, node);
}
