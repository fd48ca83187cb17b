// Mocking libraries, XRay and live patchers rewrite functions while they run. Stubs would go on
// running the old instructions, so a module gives up its probes before its code becomes writable.
#ifndef TARE_RUNTIME_PATCHES_REWRITING_H
#define TARE_RUNTIME_PATCHES_REWRITING_H

#include "protocol/plan.h"
#include "runtime/machine.h"

// These may change the program's call, or answer it. Other threads may be running in the module.
void rewriting_before_mprotect(struct saved *saved);
void rewriting_before_madvise(struct saved *saved);

// A tracer's list of addresses at which files' code is writable already. It ends with 0, or is
// NULL.
void rewriting_set_known(const uint64_t *addresses);
bool rewriting_has_begun(const struct plan *plan, uintptr_t module);

bool has_given_way(const struct plan *plan, uintptr_t module);

// Writes back the original bytes in this part of a module, wherever ours are still there. The
// module's start would lie at `copy`.
void unpatch(const struct plan *plan, uintptr_t module, uintptr_t copy, struct plan_span part);

#endif
