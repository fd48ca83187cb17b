// The time that samples gave each spot, and its way into the profile.
#ifndef TARE_RECORD_SAMPLE_TALLIES_H
#define TARE_RECORD_SAMPLE_TALLIES_H

#include "record/sample/places.h"

struct tally {
    uint32_t root; // of its thread's tree in the profile; NONE where probes give the tree
    uint32_t spot;
    uint64_t samples;
    uint64_t ns[OS_STATES];
};

// Zeroed, it is empty.
struct tallies {
    VEC(struct tally) rows;
    struct map row_of;
};

struct tally *tally_for(struct tallies *tallies, uint32_t root, uint32_t spot);
void tallies_clear(struct tallies *tallies);

// Names the spots, and adds their functions, nodes, waits and lines to the profile.
void tallies_harvest(struct recorder *recorder, const struct places *places,
                     const struct tallies *tallies);

#endif
