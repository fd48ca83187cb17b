// The recorder's view of the tables in which threads count their calls; see protocol/rows.h.
#ifndef TARE_RECORD_ROW_TABLES_H
#define TARE_RECORD_ROW_TABLES_H

#include "record/recorder.h"

// `thread` is the number of the record whose tree has the node.
struct row_entry *table_of(const struct recorder *recorder, uint32_t thread);
uint64_t table_calls(const struct recorder *recorder, uint32_t thread, uint32_t node);

// The thread must have finished.
void table_clear_calls(const struct recorder *recorder, uint32_t thread, uint32_t node);

// Empties the tables of a process that has ended.
void tables_release(const struct recorder *recorder, uint32_t process);

#endif
