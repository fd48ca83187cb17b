// Joins a recording, at the program's start or later.
#ifndef TARE_RUNTIME_START_H
#define TARE_RUNTIME_START_H

#include "runtime/runtime.h"

// Maps the arena, closes its file and probes every module. No other thread may be running.
bool join_recording(long file, uint32_t pid);

#endif
