// Answers a process that has loaded modules: opens their files, gets their plans, and makes offers.
#ifndef TARE_RECORD_MODULES_LOADING_H
#define TARE_RECORD_MODULES_LOADING_H

#include "protocol/offers.h"
#include "record/recorder.h"

// A module in a process.
struct loaded_module {
    const char *name; // the loader's, which is empty for the program
    uint64_t bias;    // what the loader has added to the file's addresses
    uint64_t address; // inside the module
};

// Finds or makes the modules' plans, and fills in an offer for each. `local_offset` is as in a
// block's label. This and the next take the recorder's lock themselves, and not while they plan.
void catalogue_offer(struct recorder *recorder, uint32_t pid, uint32_t local_offset,
                     const struct loaded_module *modules, size_t count,
                     struct module_offer *offers);

// The same for one module. Returns its first function's number, or 0 if there is nothing to apply.
uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address);

#endif
