// Holds every thread of a process at the runtime's safepoint function, and gives it commands; see
// protocol/attach_commands.h.
#ifndef TARE_RECORD_ATTACH_SAFEPOINT_H
#define TARE_RECORD_ATTACH_SAFEPOINT_H

#include "record/attach/target.h"

struct safepoint {
    struct target *target;
    struct tracee tracee;
    VEC(struct hijack) hijacks;
    struct stopped_thread *host; // makes and frees the workspace
    uint64_t workspace;
    size_t workspace_size;
    bool lost; // a thread did not come back, so all are left to finish alone
    struct command_header header;
};

// It must be closed even if this fails. See load_runtime for `last_resort`.
enum attempt safepoint_open(struct safepoint *safepoint, struct target *target, bool last_resort,
                            struct error *error);
void safepoint_close(struct safepoint *safepoint);

// Sends the header, and reads it back.
enum reply safepoint_command(struct safepoint *safepoint, enum attach_command command);

// Lets each thread join the recording.
void safepoint_admit_all(struct safepoint *safepoint);

#endif
