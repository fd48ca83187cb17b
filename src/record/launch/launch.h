// Runs a command under a recorder. The caller stays the command's parent, and stands in for it
// before the shell.
#ifndef TARE_RECORD_LAUNCH_LAUNCH_H
#define TARE_RECORD_LAUNCH_LAUNCH_H

#include "base/file.h"
#include "record/options.h"

enum { EXIT_CANNOT_RECORD = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// What the recorder has to say once the command has ended, or has become ready.
struct outcome {
    const char *output;
    const char *failure; // why there is no profile, or NULL
    uint32_t survivors;  // processes that are still being recorded
    bytes_t profile;     // empty for a quiet run
};

// Returns the command's status as wait gives it. If it cannot be started, returns minus the status
// to exit with.
int launch(const struct record_options *options, char **command,
           void (*report)(const struct outcome *), struct error *error);

// Ends this process as the command ended.
int pass_on_status(int status);

#endif
