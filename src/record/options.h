// What a user asked to have recorded.
#ifndef TARE_RECORD_OPTIONS_H
#define TARE_RECORD_OPTIONS_H

#include "model/model.h"
#include "plan/planner.h"

#include <sys/types.h>

enum { DEFAULT_MAX_NODES = 8000000 };

// Where start-up ends. A program can always say that it is ready.
enum boot_end { NOT_BOOT, UNTIL_EXIT, UNTIL_READY, UNTIL_LISTEN, UNTIL_FUNCTION };

struct record_options {
    const char *output;
    enum profile_clock clock;
    uint64_t rate; // samples a second, or 0 to start fast and slow down
    enum sample_source source;
    bool source_chosen; // or else the best that is allowed is taken
    uint64_t max_nodes;
    bool full_recursion, paused;
    bool no_probes, lines; // sample instructions in place of probes, or beside them
    bool heap, locks;
    bool quiet; // no summary will be printed
    struct globs modules, excluded, timed, only;
    enum boot_end boot;
    const char *until;    // as typed, or NULL where it is no surprise if the program just exits
    pid_t target;         // a running process to attach to, or 0
    uint64_t duration_ns; // for that, or 0
    const pid_t *targets; // all that were named, `target` first
    size_t target_count;
    bool children;       // their descendants too, present and future
    bool arguments;      // the slowest calls keep theirs
    struct globs traced; // their latest calls are kept, with all below them
};

// Whether start-up may end by systemd's protocol, which needs a variable in the environment.
static inline bool hears_notices(const struct record_options *options) {
    return options->boot == UNTIL_READY && options->until;
}

#endif
