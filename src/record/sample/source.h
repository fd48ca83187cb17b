// Which sources of samples this process may use, and which a recording takes.
#ifndef TARE_RECORD_SAMPLE_SOURCE_H
#define TARE_RECORD_SAMPLE_SOURCE_H

#include "base/error.h"
#include "record/options.h"
#include "record/sample/events.h"

struct sources {
    enum event_reach reach; // REACH_NONE unless events are to be used
    bool ptrace;            // may be used where events cannot
    bool positions;         // give the time of programs with probes
    bool needs_leave;       // a process must say that the recorder may trace it
};

// Fails if the user chose one that is not allowed.
bool sources_choose(struct sources *sources, const struct record_options *options,
                    struct error *error);

#endif
