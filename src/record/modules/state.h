// The catalogue's state, for catalogue.c and loading.c alone.
#ifndef TARE_RECORD_MODULES_STATE_H
#define TARE_RECORD_MODULES_STATE_H

#include "record/catalogue.h"
#include "record/modules/sharing.h"

#include <pthread.h>

// Stubs depend on where the runtime's thread storage lies, and that depends on the program.
struct variant {
    uint32_t local_offset;
    uint32_t uses;
    struct shared_plan shared;
};

struct catalogue_entry {
    struct planned planned;
    struct mapping listed; // only its device and inode
    bool reads_mappings;
    struct shared_plan cached;
    VEC(struct variant) variants;
};

struct catalogue {
    const struct record_options *options;
    struct profile *profile;

    // Held while modules are loaded, and taken before the recorder's lock. Changing `entries` needs
    // both, so either is enough for reading it.
    pthread_mutex_t loading;
    numbering_t numbering;
    uint64_t room_for_sharing;
    uint64_t planning_ns;

    VEC(struct catalogue_entry *) entries;
    VEC(struct planned *) by_number; // those that have numbers
    bool *modules_matched;           // for each --module
    VEC(struct load) loads;          // during start-up
};

// Gives the plan its row in the profile. Without a first function it is refused.
struct catalogue_entry *catalogue_add(struct catalogue *catalogue, const struct module_file *file,
                                      struct planned planned);

#endif
