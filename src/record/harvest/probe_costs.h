// What the probes added to each node under the `ticks` clock.
#ifndef TARE_RECORD_HARVEST_PROBE_COSTS_H
#define TARE_RECORD_HARVEST_PROBE_COSTS_H

#include "record/harvest/trees.h"

// Ticks for each visit, to be freed.
uint64_t *probe_costs(const struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits);

#endif
