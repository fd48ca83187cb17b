// Finds what a timed call has added to the tree below it.
#ifndef TARE_RUNTIME_CALLS_CHANGES_H
#define TARE_RUNTIME_CALLS_CHANGES_H

#include "protocol/calls.h"
#include "runtime/runtime.h"

// Fills in `first` if it is still 0, and returns it. It stays 0 if there is no room.
static inline uint32_t have_blocks(struct call_tables *all, uint32_t *first, uint32_t count) {
    if (*first || LOAD(all->full))
        return *first;
    uint32_t next = FETCH_ADD(all->blocks_used, count) + 1;
    if (next + count > CALL_BLOCKS)
        STORE(all->full, 1);
    else
        STORE(*first, next);
    return *first;
}

// The next node of a walk below `top`, or 0 after the last.
static inline uint32_t step(const struct arena_node *nodes, uint32_t top, uint32_t at,
                            bool descend) {
    if (descend && nodes[at].last_child)
        return nodes[at].last_child;
    while (at != top && !nodes[at].sibling)
        at = nodes[at].parent & ARENA_PARENT;
    return at == top ? 0 : nodes[at].sibling;
}

struct part_writer {
    struct call_tables *all;
    uint32_t *link; // to the next block
    struct part_block *block;
    uint32_t count;
    bool failed;
};

// Brings `seen` up to date, and gives the differences to `writer` if there is one. Returns how many
// nodes it looked at.
uint32_t changes_walk(struct node_figures *seen, uint32_t top, struct part_writer *writer);

// The same with no writer, as after nearly every call, and faster.
void changes_skip(struct call_tables *all, struct call_thread *thread, struct node_figures *seen,
                  uint32_t top);

#endif
