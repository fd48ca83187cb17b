// Adds a thread's tree, with its times, to a tree of the profile.
#ifndef TARE_RECORD_GRAFT_H
#define TARE_RECORD_GRAFT_H

#include "record/recorder.h"

// `nodes` finds the children of what is already under `root`.
void graft_thread(struct recorder *recorder, const struct watched_thread *thread,
                  uint64_t end_ticks, uint32_t row, struct map *nodes);

#endif
