// A compiler at run time, such as PyPy's, follows the jump at a function's start and calls the stub
// directly. So in a process that generates code, the entrances to stubs outlive the probes, as
// jumps to the original instructions. No other thread may be running while they are kept.
#ifndef TARE_RUNTIME_RETIRED_STUBS_H
#define TARE_RUNTIME_RETIRED_STUBS_H

#include "protocol/plan.h"

void stubs_keep_entrances(bool keep);

// Unmaps a block that has been fixed up, but for the entrances if they are kept.
void stubs_free(struct plan *plan, size_t size);

// Moves a block that is not yet fixed up to where the same plan has left entrances, if it has.
struct plan *stubs_reclaim(struct plan *plan, size_t size, uintptr_t module);

#endif
