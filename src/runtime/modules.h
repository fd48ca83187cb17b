// Follows the loader's list, and keeps each module's stubs for as long as it is loaded.
#ifndef TARE_RUNTIME_MODULES_H
#define TARE_RUNTIME_MODULES_H

#include "protocol/plan.h"
#include "runtime/runtime.h"

enum { MOST_MODULES = 1 << 14 };

// Probes the modules that are new and forgets those that are gone. The loader's lock, or there
// being one thread, keeps others out.
void modules_update(void);

// Logs the blocks that were installed before the process knew its image.
void modules_log(void);

// Whether neither the loader nor modules_update is halfway through a change.
bool modules_are_settled(void);
bool modules_are_patched(void);

// Puts the original code back, unless that is forbidden or the modules are unsettled. No other
// thread may be running.
bool modules_restore(void);

// After that, frees the stubs. Probing may then begin anew.
void modules_forget(void);

// Moves the address at which a thread will resume to the instruction's copy, if it has one.
void modules_move_in(uintptr_t *address);

// And back. Returns false for an address in the middle of a probe.
bool modules_move_out(uintptr_t *address);

// The plan whose module or stubs hold an address, and where that module starts; or NULL.
const struct plan *modules_plan_at(uintptr_t address, uintptr_t *module);

// The number of the first function of the module that holds an address, or 0. Its data counts too.
uint32_t modules_locate(uintptr_t address, uint32_t *offset);

bool modules_hold(uintptr_t address);
bool modules_hold_code(uintptr_t address);
bool modules_hold_plt(uintptr_t address);

#endif
