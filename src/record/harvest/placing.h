// Finds the node of the profile that a sampled path leads to. It follows the tree that the probes
// counted as far as that goes, and adds nodes without counts for the rest.
#ifndef TARE_RECORD_HARVEST_PLACING_H
#define TARE_RECORD_HARVEST_PLACING_H

#include "record/harvest/naming.h"
#include "record/sample/tallies.h"

struct placement {
    uint32_t node; // NONE if --only leaves the path out
    uint32_t row;  // of the nearest call above that lies in an inlined function, or NONE
};

struct placing *placing_begin(struct recorder *recorder, const struct paths *paths,
                              struct naming *naming);
struct placement place_path(struct placing *placing, struct tally_path path);

// The profile's row for the samples of a node at a location.
uint32_t place_row(struct placing *placing, struct placement placement, uint32_t location);

void placing_end(struct placing *placing);

#endif
