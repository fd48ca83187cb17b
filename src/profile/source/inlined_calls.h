// A sample in inlined code has that code's line. This finds the line that asked for it.
#ifndef TARE_PROFILE_SOURCE_INLINED_CALLS_H
#define TARE_PROFILE_SOURCE_INLINED_CALLS_H

#include "profile/analysis.h"

// Samples in code that one line of a function, in that function's own file, had inlined.
struct inlined_call {
    uint32_t function, line;
    uint64_t samples, ns;
};

typedef VEC(struct inlined_call) inlined_calls_t;

// For the functions that match, as far as their modules' files are still the recorded ones. A line
// may stand more than once.
inlined_calls_t inlined_calls_of(const struct analysis *analysis, const char *pattern);

#endif
