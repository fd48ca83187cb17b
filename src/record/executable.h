// Whether the runtime can be brought into a program.
#ifndef TARE_RECORD_EXECUTABLE_H
#define TARE_RECORD_EXECUTABLE_H

#include "format/arena.h"

struct verdict {
    bool followed;
    const char *reason; // why not; NULL where exec itself will fail
};

// For a program that `pid` is about to run, named as for execveat.
struct verdict judge_executable(const struct arena_settings *settings, uint32_t pid, int folder,
                                const char *path);

#endif
