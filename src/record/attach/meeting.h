// Holds every thread of a process at the runtime's meeting function, and gives it orders; see
// format/orders.h.
#ifndef TARE_RECORD_ATTACH_MEETING_H
#define TARE_RECORD_ATTACH_MEETING_H

#include "record/attach/target.h"

struct meeting {
    struct target *target;
    struct tracee tracee;
    VEC(struct hijack) hijacks;
    struct stopped_thread *host; // makes and frees the workspace
    uint64_t workspace;
    size_t workspace_size;
    bool lost; // a thread did not come back, so all are left to finish alone
    struct order_sheet sheet;
};

// It must be closed even if this fails. See load_runtime for `last_resort`.
enum attempt meeting_open(struct meeting *meeting, struct target *target, bool last_resort,
                          struct error *error);
void meeting_close(struct meeting *meeting);

// Sends the sheet, and reads it back.
enum reply meeting_order(struct meeting *meeting, enum order order);

// Lets one thread join the recording, in the middle of these calls.
void meeting_admit(struct meeting *meeting, const struct hijack *hijack,
                   const struct open_frame *frames, size_t count);

#endif
