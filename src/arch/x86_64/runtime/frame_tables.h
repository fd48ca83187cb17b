// Unwind tables that lead from an address in a stub to the instruction that it stands in for, so
// that the function's own tables can do the rest.
#ifndef TARE_RUNTIME_FRAME_TABLES_H
#define TARE_RUNTIME_FRAME_TABLES_H

#include "protocol/plan.h"

#include <stddef.h>

// An .eh_frame_hdr with no index, and the .eh_frame that it points to.
struct frame_table {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames_offset;
    uint8_t frames[768];
};

// Every table knows of all the stubs that are listed.
void stubs_list(const struct plan *plan, uintptr_t module);
void stubs_unlist(const struct plan *plan);

// Shows a stub, or an island, as a signal frame that interrupted its instruction.
void frame_table_for_stubs(struct frame_table *table, const struct plan *plan, uintptr_t module);

// gdb prints no name for a signal frame, so it is shown a call that returns into that instruction.
// Returns the size of the frames.
size_t frame_table_for_debugger(struct frame_table *table, const struct plan *plan);

// Replaces libc's table for the return from a signal handler. A handler that unwinds then finds the
// instruction that was interrupted, as it would without probes, and never sees a stub.
// Returns the table's one entry.
const uint8_t *frame_table_for_signals(struct frame_table *table, uintptr_t signal_return);

#endif
