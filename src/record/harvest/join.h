// Joins the time that stacks have shown to the counts, by call path.
#ifndef TARE_RECORD_HARVEST_JOIN_H
#define TARE_RECORD_HARVEST_JOIN_H

#include "record/sample/stacks.h"
#include "record/sample/tallies.h"

// After every thread's tree is in the profile.
void join_samples(struct recorder *recorder, struct stacks *stacks, const struct tallies *tallies);

#endif
