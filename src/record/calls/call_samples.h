#ifndef TARE_RECORD_CALLS_CALL_SAMPLES_H
#define TARE_RECORD_CALLS_CALL_SAMPLES_H

#include "record/harvest/placing.h"

// Gives the slowest calls' trees their sampled time, once stacks can be placed in the profile.
void calls_place_samples(struct profile *profile, struct placing *placing);

#endif
