// The recorder's side of --heap and --locks, and each process's peak resident size. All but the
// first two need the recorder's lock.
#ifndef TARE_RECORD_INTERCEPTS_INTERCEPTS_H
#define TARE_RECORD_INTERCEPTS_INTERCEPTS_H

#include "record/harvest/trees.h"

// What their tables take at the start of the arena's extension.
size_t intercepts_size(const struct arena_settings *settings);

// In the recorder's own process, before anything is harvested.
void intercepts_start(struct recorder *recorder);

// Whether a node of the arena has figures although it has no count, as after a reset during a wait.
bool intercepts_need_node(const struct recorder *recorder, uint32_t node);

// A thread's tree, just after it was added to the profile.
struct imported_thread {
    const struct watched_thread *thread;
    const visits_t *visits;
    const uint32_t *placed; // for each visit, its node in the profile, or NONE
    uint32_t row;           // of the profile's threads
    uint64_t end_ticks;
    bool ended; // its tree may now be given to another thread
};

void intercepts_harvest_thread(struct recorder *recorder, const struct imported_thread *imported);

// After its threads. `row` is of the profile's processes.
void intercepts_harvest_process(struct recorder *recorder, const struct watched_process *process,
                                uint32_t row);

// Once the samples are in the profile.
void intercepts_note_earlier_waits(struct recorder *recorder);

// After recording is switched on or off.
void intercepts_switch(struct recorder *recorder);

// Before a process's slot is given to another.
void intercepts_release(struct recorder *recorder, const struct watched_process *process);

// When the profile's nodes have been forgotten.
void intercepts_reset(struct recorder *recorder);

// For --time and --trace too. As soon as it is known, since a short program may end before it is
// sampled.
void intercepts_note_unprobed(struct recorder *recorder, const char *program);

#endif
