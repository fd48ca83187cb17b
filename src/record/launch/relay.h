// Makes `tare run` and its program behave as one process towards signals and job control.
#ifndef TARE_RECORD_LAUNCH_RELAY_H
#define TARE_RECORD_LAUNCH_RELAY_H

#include <signal.h>
#include <stdbool.h>

struct relay {
    int signals; // readable when relay_handle has work
    int witness;
    pid_t witness_pid;
    sigset_t mask_before;
    struct sigaction child_before;
};

// Holds signals back from here on.
void relay_begin(struct relay *relay);

// In the child, before exec.
void relay_restore(const struct relay *relay);

// Once the program has started.
void relay_watch(struct relay *relay);

// Returns true if the program has ended. It is not reaped.
bool relay_handle(const struct relay *relay, pid_t program);

// In its place, once the program has ended: whether the user wants us to end too.
bool relay_is_interrupted(const struct relay *relay);

void relay_end(const struct relay *relay);

#endif
