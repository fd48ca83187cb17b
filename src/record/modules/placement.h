// Chooses how far from its module a block of stubs will lie. A program's modules keep their
// distances from run to run, so a place that is free now will mostly be free again.
#ifndef TARE_RECORD_MODULES_PLACEMENT_H
#define TARE_RECORD_MODULES_PLACEMENT_H

#include "process/mappings.h"
#include "protocol/plan.h"

struct promised {
    uint64_t start, end;
};

// The parts of one process's address space that are in use or promised.
struct placement {
    const mappings_t *mappings;
    VEC(struct promised) promised;
};

// Promises the block's place, if it is free. `module` is the module's address.
bool placement_claim(struct placement *placement, const struct plan *plan, uint64_t module,
                     int32_t distance);

// Finds and promises a place. Returns its distance, or 0 if there is none.
int32_t placement_choose(struct placement *placement, const struct plan *plan, uint64_t module);

#endif
