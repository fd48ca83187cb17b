// Runs a shell command for `compare`, with no input and its output thrown away.
// On failure these have complained, with the command's status and the end of its errors.
#ifndef TARE_CLI_TRIAL_H
#define TARE_CLI_TRIAL_H

#include "cli/input.h"

struct run_time {
    double elapsed_ns, cpu_ns; // the second is of all its processes, the kernel's part included
};

// Without probes.
bool trial_time(const char *command, struct run_time *time);

// Under `tare run`, with an option that may be NULL. The shell that starts the command is left out.
bool trial_profile(const char *command, enum profile_clock clock, const char *option,
                   struct input *input);

// One line on a terminal's standard error, which the next replaces. An empty one erases it.
__attribute__((format(printf, 1, 2))) void show_progress(const char *format, ...);

#endif
