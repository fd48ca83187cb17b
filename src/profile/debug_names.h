// Names functions from separate debug files that were installed after the recording.
#ifndef TARE_PROFILE_DEBUG_NAMES_H
#define TARE_PROFILE_DEBUG_NAMES_H

#include "format/model.h"

// Gives a symbol, file and line to each function without a symbol, where this machine has them.
void name_from_debug_files(struct profile *profile);

#endif
