// The modules of a recording: their plans, and the numbers of their functions. All of it needs the
// recorder's lock.
#ifndef TARE_RECORD_CATALOGUE_H
#define TARE_RECORD_CATALOGUE_H

#include "protocol/arena.h"
#include "record/options.h"
#include "record/planned.h"

struct catalogue *catalogue_create(const struct record_options *options, struct profile *profile);

// For one that no module has been added to.
void catalogue_destroy(struct catalogue *catalogue);

// Whether the insides of a module matter: it is not the C runtime, or it was asked for.
bool catalogue_wants_whole(struct catalogue *catalogue, const char *path);

// The modules in the order of their first use; NULL past the last.
const struct planned *catalogue_at(const struct catalogue *catalogue, size_t index);
size_t catalogue_count(const struct catalogue *catalogue);

// The same for each time that a process loaded one during start-up.
const struct load *catalogue_load_at(const struct catalogue *catalogue, size_t index);

// How long processes have been kept waiting for new plans.
uint64_t catalogue_planning_ns(const struct catalogue *catalogue);

// The module whose block of stubs begins at `start` in a process, or NULL. `module` is set to where
// that module lies.
const struct planned *catalogue_block(const struct catalogue *catalogue,
                                      const struct block_log *log, uint32_t tid, uint64_t start,
                                      uint64_t *module);

// The module that, or whose stubs, held an address in some run of a program, or NULL. It also works
// once the process has gone.
const struct planned *catalogue_block_holding(const struct catalogue *catalogue,
                                              const struct block_log *log, uint32_t image,
                                              uint64_t address, struct block_label *label);

// The module that has a function of that number, or NULL.
struct planned *catalogue_module(const struct catalogue *catalogue, uint32_t function);
const struct plan_function *catalogue_function(const struct catalogue *catalogue,
                                               uint32_t function);

// A function's index in the profile, where it is added if it is new; NONE for a bad number.
uint32_t catalogue_index(struct catalogue *catalogue, uint32_t function);

// Says which patterns matched nothing.
void catalogue_check_patterns(struct catalogue *catalogue, bool reached_ready);

#endif
