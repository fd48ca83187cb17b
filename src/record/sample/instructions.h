// Instruction sampling: time by function and by source line, with no change to the program's code.
// A thread of the recorder, the watcher, does it. All of this needs the recorder's lock.
#ifndef TARE_RECORD_SAMPLE_INSTRUCTIONS_H
#define TARE_RECORD_SAMPLE_INSTRUCTIONS_H

#include "meters/arena.h"
#include "record/recorder.h"

enum subject_kind {
    SUBJECT_NONE,
    SUBJECT_ATTACHED, // it was running already
    SUBJECT_UNPROBED, // so are its children, and whatever it runs next
    SUBJECT_EXEC,     // it becomes unprobed with its next exec
    SUBJECT_PROBED,   // only its lines are wanted, until its next exec
};

// Whether this recording has a use for programs that can have no probes.
bool instructions_stand_in(const struct record_options *options);

// Whether a running process can be sampled without ptrace.
bool instructions_have_events(uint32_t pid);

// Says how a process is to be sampled from now on.
void instructions_follow(struct recorder *recorder, uint32_t pid, enum subject_kind kind);

// Before recording is started, stopped or reset.
void instructions_control(struct recorder *recorder, enum meter_event event);

// Ends the processes that have gone, and finds new ones.
void instructions_update(struct recorder *recorder);

// Moves all samples into the profile, after the probes' trees.
void instructions_harvest(struct recorder *recorder);

// Once the recording has finished: returns when no thread is held any longer.
void instructions_release(const struct recorder *recorder);

#endif
