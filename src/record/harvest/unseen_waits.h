// The cycle counter runs on while a thread is off its CPU, and samples miss short waits and spread
// the wait for a CPU evenly. What they miss would read as time on a CPU.
#ifndef TARE_RECORD_HARVEST_UNSEEN_WAITS_H
#define TARE_RECORD_HARVEST_UNSEEN_WAITS_H

#include "record/harvest/trees.h"

// Under `ticks`: adds to the nodes' waiting until the rest is no more than the kernel says that the
// thread ran. `placed` has each visit's node, or NONE.
void add_unseen_waits(struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits, const uint32_t *placed);

#endif
