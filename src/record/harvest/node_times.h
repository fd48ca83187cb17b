// Gives a node its time in the clock's own unit. Under `ticks`, the probes' readings of the cycle
// counter are the time, and samples only say how much of it was waiting.
#ifndef TARE_RECORD_HARVEST_NODE_TIMES_H
#define TARE_RECORD_HARVEST_NODE_TIMES_H

#include "record/harvest/trees.h"

// The part of a charge that the clock counts as waiting.
uint64_t waiting_of(const struct recorder *recorder, const struct charge *charge);

// For a node whose time comes from samples alone.
void add_sampled_time(struct recorder *recorder, uint32_t number, const struct charge *charge);

// For a thread with probes. `placed` has each visit's node, or NONE.
void add_probed_times(struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits, const uint32_t *placed, uint32_t root);

// The part of a thread's life that no node has.
uint64_t unobserved_of(const struct recorder *recorder, const struct watched_thread *thread);

// Says what the unit is.
void finish_times(struct recorder *recorder);

#endif
