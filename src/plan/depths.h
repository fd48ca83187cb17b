// Which slots of the shadow each probed function fills, and where its calls find them.
#ifndef TARE_PLAN_DEPTHS_H
#define TARE_PLAN_DEPTHS_H

#include "plan/passes.h"

// Of a call in a chunk that has a host.
const struct plan_range *range_of(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *call);

#endif
