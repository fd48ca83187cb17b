// The modules of a recording: their plans, and the numbers of their functions.
#ifndef TARE_RECORD_CATALOGUE_H
#define TARE_RECORD_CATALOGUE_H

#include "record/recorder.h"

struct catalogue *catalogue_create(const struct record_options *options);

// For one that no module has been added to.
void catalogue_destroy(struct catalogue *catalogue);

// Finds or makes the plan for a module of a process, and returns its first function's number, or 0
// if there is nothing to apply. `name` is the loader's, and `address` lies in the module. This
// takes the lock itself, and not while it plans. The rest need it held.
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

// The module that has a function of that number, or NULL.
struct planned *catalogue_module(const struct recorder *recorder, uint32_t function);
const struct plan_function *catalogue_function(const struct recorder *recorder, uint32_t function);

// A function's index in the profile, where it is added if it is new; NONE for a bad number.
uint32_t catalogue_index(struct recorder *recorder, uint32_t function);

// Says which patterns matched nothing.
void catalogue_check_patterns(struct recorder *recorder);

#endif
