// Follows the loader's list, and keeps each module's stubs for as long as it is loaded.
#ifndef TARE_RUNTIME_MODULES_H
#define TARE_RUNTIME_MODULES_H

#include "runtime/runtime.h"

// Probes the modules that are new and forgets those that are gone. The loader's lock, or there
// being one thread, keeps others out.
void modules_update(void);

bool modules_hold(uintptr_t address);
bool modules_hold_code(uintptr_t address);
bool modules_hold_plt(uintptr_t address);

// Answers _dl_find_object for an address in a stub.
bool modules_find_unwinding(uintptr_t address, void *result);

#endif
