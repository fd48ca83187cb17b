// The table behind tare_name. It takes no lock, so that fork and signals cannot wedge it.
#ifndef TARE_LIBRARY_NAMES_H
#define TARE_LIBRARY_NAMES_H

#include "meters/layout.h"

// Gives a fresh arena every name so far, each under the id that it already has.
bool names_open(struct meter_arena *arena);

// The same id for the same text. 0 where there is no room.
uint32_t name_intern(struct meter_arena *arena, const char *text);

bool name_is_valid(uint32_t name);

#endif
