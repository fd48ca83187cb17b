// The modules of a recording: their plans, and the numbers of their functions.
#ifndef TARE_RECORD_CATALOGUE_H
#define TARE_RECORD_CATALOGUE_H

#include "protocol/offers.h"
#include "record/recorder.h"

struct catalogue *catalogue_create(const struct record_options *options);

// For one that no module has been added to.
void catalogue_destroy(struct catalogue *catalogue);

// A module in a process.
struct loaded_module {
    const char *name; // the loader's, which is empty for the program
    uint64_t bias;    // what the loader has added to the file's addresses
    uint64_t address; // inside the module
};

// Finds or makes the modules' plans, and fills in an offer for each. `local_offset` is as in a
// block's label. This and the next take the recorder's lock themselves, and not while they plan.
// The rest need it held.
void catalogue_offer(struct recorder *recorder, uint32_t pid, uint32_t local_offset,
                     const struct loaded_module *modules, size_t count,
                     struct module_offer *offers);

// The same for one module. Returns its first function's number, or 0 if there is nothing to apply.
uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address);

// Whether the insides of a module matter: it is not the C runtime, or it was asked for.
bool catalogue_wants_whole(struct recorder *recorder, const char *path);

// The modules in the order of their first use; NULL past the last.
const struct planned *catalogue_at(const struct recorder *recorder, size_t index);
size_t catalogue_count(const struct recorder *recorder);

// The same for each time that a process loaded one during start-up.
const struct load *catalogue_load_at(const struct recorder *recorder, size_t index);

// How long processes have been kept waiting for new plans.
uint64_t catalogue_planning_ns(const struct recorder *recorder);

// The module whose block of stubs begins at `start` in a process, or NULL. `module` is set to where
// that module lies.
const struct planned *catalogue_block(const struct recorder *recorder, uint32_t tid, uint64_t start,
                                      uint64_t *module);

// The module that, or whose stubs, held an address in some run of a program, or NULL. It also works
// once the process has gone.
const struct planned *catalogue_block_holding(const struct recorder *recorder, uint32_t image,
                                              uint64_t address, struct block_label *label);

// The module that has a function of that number, or NULL.
struct planned *catalogue_module(const struct recorder *recorder, uint32_t function);
const struct plan_function *catalogue_function(const struct recorder *recorder, uint32_t function);

// A function's index in the profile, where it is added if it is new; NONE for a bad number.
uint32_t catalogue_index(struct recorder *recorder, uint32_t function);

// Says which patterns matched nothing.
void catalogue_check_patterns(struct recorder *recorder);

#endif
