// --from and --to: a profile of part of a recording, rebuilt from its time slices.
#ifndef TARE_PROFILE_RESHAPE_RANGE_H
#define TARE_PROFILE_RESHAPE_RANGE_H

#include "base/error.h"
#include "model/model.h"

// Every node keeps its index. Figures that are kept only for the whole run are removed, or named
// in a note. Fails where the profile has no slices, or the range lies after its end.
bool cut_to_range(struct profile *profile, uint64_t from_ns, uint64_t to_ns, struct error *error);

#endif
