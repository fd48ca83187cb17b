// Whether the runtime can be brought into a program.
#ifndef TARE_RECORD_LAUNCH_EXECUTABLE_H
#define TARE_RECORD_LAUNCH_EXECUTABLE_H

#include "record/recorder.h"

struct verdict {
    bool followed;
    const char *reason; // why not; NULL where exec itself will fail
    bool sampled;       // in place of probes
    uint64_t key;       // of a file that is followed and is no script, or 0; see program_key
};

// For a program that `pid` is about to run, named as for execveat.
struct verdict judge_executable(const struct recorder *recorder, uint32_t pid, int folder,
                                const char *path);

// The note for a verdict with a reason, to be freed.
char *verdict_note(struct verdict verdict, const char *path);

// A program that gets no probes may end before it is sampled, and leave no other trace.
void verdict_add_gap(struct verdict verdict, const char *path, struct profile *profile);

#endif
