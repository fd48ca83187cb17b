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

// The modules of one request. One batch is open at a time. These take the recorder's lock
// themselves, and not while they plan, except that batch_note needs it held.
struct batch;

// `local_offset` is as in a block's label.
struct batch *batch_open(struct recorder *recorder, uint32_t pid, uint32_t local_offset,
                         const struct loaded_module *modules, size_t count);

// Whether the catalogue has them all already.
bool batch_is_known(const struct batch *batch);

// Finds or makes the plans that are missing, and fills in an offer for each module.
void batch_offer(struct batch *batch, struct module_offer *offers);

// After that, and once the process has a program: notes which module that is, and what it loaded.
void batch_note(const struct batch *batch);
void batch_close(struct batch *batch);

// All that for one module. Returns its first function's number, or 0 if there is nothing to apply.
uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address);

#endif
