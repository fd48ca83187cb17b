#ifndef TARE_VIEW_EXPORT_SPEEDSCOPE_TRACE_H
#define TARE_VIEW_EXPORT_SPEEDSCOPE_TRACE_H

#include "view/export/export.h"

// Writes an "evented" profile for each thread that has traced calls, with commas between them.
// Returns whether there was any.
bool write_speedscope_traces(const struct export *export);

#endif
