// Adds an input's sizes, mappings and locks to a sum. The heap's timeline is left out.
#ifndef TARE_PROFILE_COMPARE_MERGE_HEAP_AND_LOCKS_H
#define TARE_PROFILE_COMPARE_MERGE_HEAP_AND_LOCKS_H

#include "profile/analysis.h"

// `rows` finds what the sum has already. `modules` and `nodes` give the input's places in it.
void merge_heap_and_locks(struct profile *sum, struct map *rows, const struct analysis *input,
                          const uint32_t *modules, const uint32_t *nodes);

#endif
