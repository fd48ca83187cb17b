// What the files of this folder share.
//
// A snapshot is harvested by a forked copy of the recorder, which must not change the arena. So
// figures are never cleared there: the recorder remembers how much of each it has taken.
#ifndef TARE_RECORD_INTERCEPTS_STATE_H
#define TARE_RECORD_INTERCEPTS_STATE_H

#include "record/intercepts/intercepts.h"

// The tables of the profile whose rows are found again, so that they do not grow with each thread.
enum row_table { FIGURE_ROWS, SIZE_ROWS, MAPPING_ROWS, LOCK_ROWS, LOCK_USE_ROWS };

struct intercepts {
    struct map rows;
    size_t functions_seen;
    struct heap_harvest *heap;
    struct lock_harvest *locks;
    struct heap_curve *curves; // for each process
};

static inline uint32_t *row_slot(struct recorder *recorder, enum row_table table, uint32_t owner,
                                 uint64_t key) {
    return map_at(&recorder->intercepts->rows, (uint64_t)table << 32 | owner, key);
}

// What a figure has gained since it was last taken.
static inline uint64_t take(const uint64_t *figure, uint64_t *taken) {
    uint64_t gained = excess(LOAD(*figure), *taken);
    *taken += gained;
    return gained;
}

void add_figure(struct recorder *recorder, uint32_t node, enum metric metric, uint64_t value);

// The profile's node for the function that made a visit's calls, or NONE.
uint32_t node_of_caller(const struct imported_thread *imported, uint32_t index,
                        struct map *siblings);

// Says how many calls a full table has cost a process, if any.
void note_loss(struct recorder *recorder, const struct watched_process *process, uint64_t count,
               enum gap_kind kind, const char *what);

void heap_start(struct recorder *recorder);
void heap_harvest_thread(struct recorder *recorder, const struct imported_thread *imported);
void heap_harvest_process(struct recorder *recorder, const struct watched_process *process);
void heap_release(struct recorder *recorder, uint32_t process);
void heap_reset(struct recorder *recorder);

// The bytes that a process has live, and the most that it has had.
struct heap_level {
    uint64_t live, peak;
};
struct heap_level heap_level_of(const struct recorder *recorder, uint32_t process);

void locks_start(struct recorder *recorder);
void locks_harvest_thread(struct recorder *recorder, const struct imported_thread *imported);
void locks_harvest_process(struct recorder *recorder, const struct watched_process *process);
void locks_release(struct recorder *recorder, uint32_t process);
void locks_reset(struct recorder *recorder);
void locks_switch(struct recorder *recorder);
bool locks_need_node(const struct recorder *recorder, uint32_t node);

void heap_timeline_start(struct recorder *recorder);
void heap_timeline_harvest(struct recorder *recorder, uint32_t process, uint32_t row);
void heap_timeline_forget(struct recorder *recorder, uint32_t process);

#endif
