// Names functions from separate debug files that were installed after the recording.
#ifndef TARE_PROFILE_DEBUG_NAMES_H
#define TARE_PROFILE_DEBUG_NAMES_H

#include "model/model.h"

// What has been looked for so far, found or not. Opening a debug file can take a tenth of a second,
// which `merge` and `top` must not spend on each profile. A zeroed one is empty.
struct debug_names {
    struct profile found; // only its functions and texts
    struct map index;
};

// Gives a symbol, file and line to each function without a symbol, where this machine or
// a debuginfod server has them.
void name_from_debug_files(struct profile *profile, struct debug_names *known);

#endif
