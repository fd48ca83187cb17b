// What `run`, `boot` and `attach` share: their options, and how they end.
#ifndef TARE_CLI_RECORDING_H
#define TARE_CLI_RECORDING_H

#include "cli/command.h"
#include "record/launch/launch.h"

#include <stdio.h>

extern const struct flag recording_flags[], sampling_flags[];

// What those flags chose. `clock` is the command's default.
struct record_options recording_options(enum profile_clock clock);

// Why these options cannot go together, or NULL.
const char *recording_conflict(const struct record_options *options);

typedef void summary_printer(FILE *out, const struct profile *profile, const char *path);

// Prints the recorder's result, and returns whether it wrote the profile.
bool recording_report(const struct outcome *outcome, summary_printer *print);

// Runs a command, and returns the status to exit with.
int recording_launch(const struct record_options *options, char **command, summary_printer *print);

#endif
