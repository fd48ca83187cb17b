// Reads a thread's tree out of the arena, and keeps the marks that stop and reset its figures.
#ifndef TARE_RECORD_HARVEST_TREES_H
#define TARE_RECORD_HARVEST_TREES_H

#include "record/recorder.h"

// A node of the arena, checked.
struct visit {
    uint32_t node, function, flags;
    uint32_t caller; // the real one, where a via node names it; else 0
    uint32_t parent; // an earlier visit, or NONE for the root
    uint64_t calls, ticks;
};

typedef VEC(struct visit) visits_t;

// Depth first, with siblings in the order of their first calls. The figures are those recorded up
// to `end_ticks`, which includes the time since the thread's last probe.
visits_t tree_read(const struct recorder *recorder, const struct watched_thread *thread,
                   uint64_t end_ticks);

// The ticks that the thread spent in the runtime while recording was on.
uint64_t tree_runtime_ticks(const struct recorder *recorder, const struct watched_thread *thread);

// To be freed.
struct trees *trees_create(void);

// The room into which the next large tree will be read.
enum { LARGE_TREE = 1 << 17 };
const visits_t *trees_reserve(struct trees *trees, size_t nodes);

// Before recording is switched on or off.
void marks_switch(struct recorder *recorder, struct watched_thread *thread);

// Makes the thread's figures zero.
void marks_reset(struct recorder *recorder, struct watched_thread *thread);

// Readies a finished thread's tree for the next thread.
void tree_clear(struct recorder *recorder, const struct watched_thread *thread);

// Before a process's nodes are given to another.
void trees_release(struct recorder *recorder, uint32_t process);

#endif
