// What stacks have shown of the threads that are already in the profile. It waits here until the
// profile is written, since naming it takes time.
#ifndef TARE_RECORD_SAMPLE_TALLIES_H
#define TARE_RECORD_SAMPLE_TALLIES_H

#include "record/sample/time_account.h"

enum tally_kind {
    TALLY_PROBED,
    TALLY_UNPROBED,
    TALLY_LINES, // the nodes have their time from the probes already
};

// One path in one tree of the profile.
struct tally_path {
    uint32_t root, path;
    enum tally_kind kind;
};

// Zeroed, it is empty.
struct tallies {
    VEC(struct tally_path) paths;
    charges_t charges; // whose nodes are among those paths
    struct map path_of, charge_of;
    struct timeline by_path, by_node;
};

void tallies_add(struct tallies *tallies, const struct time_account *account, uint32_t root,
                 enum tally_kind kind);
void tallies_clear(struct tallies *tallies);

#endif
