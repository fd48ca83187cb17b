// The union of all threads' pauses. Each function returns the time at which it took effect.
#ifndef TARE_LIBRARY_PAUSES_H
#define TARE_LIBRARY_PAUSES_H

#include "meters/layout.h"

uint64_t pauses_enter(struct meter_arena *arena);
uint64_t pauses_leave(struct meter_arena *arena);

#endif
