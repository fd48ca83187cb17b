// The timed and traced calls that a thread has begun and not ended; see protocol/timing.h.
#ifndef TARE_RECORD_CALLS_OPEN_CALLS_H
#define TARE_RECORD_CALLS_OPEN_CALLS_H

#include "protocol/timing.h"
#include "record/recorder.h"

typedef VEC(struct timed_start) open_calls_t;

// Outermost first. `thread` is the number of its record.
open_calls_t open_calls_read(const struct recorder *recorder, uint32_t thread);

// The thread must have finished.
void open_calls_clear(const struct recorder *recorder, uint32_t thread);

#endif
