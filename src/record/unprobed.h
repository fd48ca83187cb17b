// Follows the processes that have no probes. Nothing inside them reports, so their threads,
// children and execs are read from /proc. All of it needs the recorder's lock.
#ifndef TARE_RECORD_UNPROBED_H
#define TARE_RECORD_UNPROBED_H

#include "meters/arena.h"
#include "record/recorder.h"

enum following {
    FOLLOW_NOT,
    FOLLOW_ATTACHED,   // it was running already; its children are followed only if that was asked
    FOLLOW_STARTED,    // so are its children, and whatever it runs next
    FOLLOW_AFTER_EXEC, // it waits to run a program that can have no probes
};

// Whether this recording has a use for programs that can have no probes.
static inline bool unprobed_are_wanted(const struct record_options *options) {
    return !options->boot && !options->only.count;
}

// Says how a process is to be followed from now on. Every exec of a probed one comes here first.
void unprobed_follow(struct recorder *recorder, uint32_t pid, enum following following);

// Ends the processes that have gone, and finds new threads and children.
void unprobed_update(struct recorder *recorder);

// Before recording is started, stopped or reset. It tells the sampler too.
void unprobed_control(struct recorder *recorder, enum meter_event event);

// Moves all that is still running into the profile, and then all samples. It comes after the
// threads that have probes.
void unprobed_harvest(struct recorder *recorder);

#endif
