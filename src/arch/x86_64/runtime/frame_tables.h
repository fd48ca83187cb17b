// Unwind tables that lead from an address in a stub to the instruction that it stands in for, so
// that the function's own tables can do the rest.
#ifndef TARE_RUNTIME_FRAME_TABLES_H
#define TARE_RUNTIME_FRAME_TABLES_H

#include "protocol/plan.h"

#include <stddef.h>

// An .eh_frame with one entry.
struct frame_table {
    _Alignas(8) uint8_t frames[768];
};

// Every table knows of all the stubs that are listed.
void stubs_list(const struct plan *plan, uintptr_t module);
void stubs_unlist(const struct plan *plan);

// Shows gdb a stub as a call that returns into its instruction. Returns the size of the frames.
size_t frame_table_for_debugger(struct frame_table *table, const struct plan *plan);

// A program's own unwinder can meet a stub in two ways: as what a signal interrupted, or as the
// caller of a trampoline. These replace the `original` entry for the code at `start` by one that
// leads to the instruction instead, and return the new entry; or NULL if it would not fit.
typedef const uint8_t *frame_table_maker(struct frame_table *table, uintptr_t start,
                                         const uint8_t *original);
frame_table_maker frame_table_for_signals, frame_table_for_trampoline;

#endif
