// The cycle counter's rate, measured against the system's clock over the run so far. An error of
// some tens of nanoseconds at either end is then the most that any interval of the run can have,
// and start-up need not wait for a calibration.
#ifndef TARE_LIBRARY_CLOCK_H
#define TARE_LIBRARY_CLOCK_H

#include "meters/arena.h"

// Starts the run, and returns the ticks that one reading of the counter costs.
uint64_t clock_begin(void);

struct meter_clock clock_read(void);

// Cheap: it is measured again only each time the run doubles in length.
double clock_ticks_per_ns(void);

#endif
