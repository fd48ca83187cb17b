// Adds a thread's tree, with its times, to a tree of the profile.
#ifndef TARE_RECORD_HARVEST_TREE_IMPORT_H
#define TARE_RECORD_HARVEST_TREE_IMPORT_H

#include "record/recorder.h"

// To be freed.
struct importer *importer_create(void);

// `nodes` finds what is already in the row's tree. A row for one thread has none, and may then hold
// a path twice, which readers add up.
void import_thread_tree(struct recorder *recorder, const struct watched_thread *thread,
                        uint64_t end_ticks, uint32_t row, struct map *nodes, bool ended);

#endif
