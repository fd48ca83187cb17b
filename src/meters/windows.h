// Minimum mutator utilisation, kept up to date as pauses end.
//
// Some worst window always ends where a pause ends: one that ends inside a pause loses nothing by
// sliding later, and one that ends between pauses loses nothing by sliding earlier. So each width
// needs one look a pause, and only as much of the past as it spans.
#ifndef TARE_METERS_WINDOWS_H
#define TARE_METERS_WINDOWS_H

#include "meters/layout.h"

// The standard widths, ascending.
extern const uint64_t meter_window_ns[METER_WINDOWS];

// The mark that would follow the log's last for a stretch of pausing, less any part that is before
// `began` or already logged. False where nothing is left.
bool pause_mark_after(const struct pause_mark *log, uint64_t marks, uint64_t began, uint64_t start,
                      uint64_t end, struct pause_mark *next);

// Looks at the window of each width that ends with `next`.
void pause_windows_slide(struct pause_window windows[METER_WINDOWS], const struct pause_mark *log,
                         uint64_t marks, struct pause_mark next, double ticks_per_ns);

#endif
