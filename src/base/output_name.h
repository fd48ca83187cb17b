// Names for output files that tell one process, host or rank from another.
#ifndef TARE_BASE_OUTPUT_NAME_H
#define TARE_BASE_OUTPUT_NAME_H

#include "base/error.h"

#include <sys/types.h>

#define OUTPUT_NAME_HELP                                                                           \
    "%p, %h, %t and %q{NAME} stand for the pid, the host, the time and a variable"

// Replaces %p by `pid`, %h by the host's name, %t by the time, %q{NAME} by that environment
// variable and %% by %. Any other % stands for itself. To be freed; NULL where a variable is not
// set.
char *output_name(const char *pattern, pid_t pid, struct error *error);

#endif
