// A position does not show whether its thread is in the kernel, but its function's name may.
#ifndef TARE_RECORD_SAMPLE_SYSTEM_CALLS_H
#define TARE_RECORD_SAMPLE_SYSTEM_CALLS_H

#include "record/recorder.h"

// Whether that is in a function of the C runtime that does little but make a system call.
bool is_in_system_call(const struct recorder *recorder, struct position position);

#endif
