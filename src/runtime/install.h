// Fetches a module's plan and applies it: all of it, or none.
#ifndef TARE_RUNTIME_INSTALL_H
#define TARE_RUNTIME_INSTALL_H

#include "protocol/plan.h"
#include "runtime/runtime.h"

#include <link.h>

struct installed {
    struct plan *plan;
    size_t size;
    uint32_t first_function;
    struct unwinding *unwinding;
};

// The answer can change, as a program tightens its sandbox.
bool may_change_code(void);

// What can be done before the offers have come.
void install_prepare(void);

// No thread may be in the module's code.
bool install(struct installed *installed, const struct link_map *map);

// Install does this itself, once the process knows its image.
void log_block(const struct plan *plan);

// Follows each round of installs, before the loader's list can change again.
void install_finish(void);

// No other thread may be running. The stubs stay usable.
void restore_code(const struct plan *plan, uintptr_t module);

// Frees stubs to which nothing leads any longer.
void uninstall(const struct installed *installed);

#endif
