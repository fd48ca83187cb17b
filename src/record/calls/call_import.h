// Moves a thread's slowest and traced calls into the profile, once its tree is there.
#ifndef TARE_RECORD_CALLS_CALL_IMPORT_H
#define TARE_RECORD_CALLS_CALL_IMPORT_H

#include "record/harvest/trees.h"

// Where a node of the arena went.
struct placed_node {
    uint32_t node; // in the profile
    bool counted;  // its calls are that node's
};

// Fill in the first five, and leave the rest zeroed.
struct call_import {
    struct recorder *recorder;
    const struct watched_thread *thread;
    uint32_t row; // the thread's, in the profile
    uint64_t end_ticks;
    const visits_t *visits;

    VEC(struct placed_node) nodes;
    struct map node_of;
};

// Adds the nodes of calls that may have begun before a reset, and so have no count.
void calls_mark_nodes(const struct recorder *recorder, const struct watched_thread *thread,
                      struct map *nodes);

void calls_place_node(struct call_import *import, uint32_t in_arena, struct placed_node placed);

// NULL unless the node stands for calls of a function.
const struct placed_node *placed_call(const struct call_import *import, uint32_t in_arena);

// This also frees what `import` holds.
void calls_import(struct call_import *import);

#endif
