// When the process's arena opens, where its figures go at exit, and what fork does to it.
#ifndef TARE_LIBRARY_SESSION_H
#define TARE_LIBRARY_SESSION_H

#include "library/arena.h"

// Opens it if need be. NULL where it cannot be had.
struct meter_arena *session_arena(void);

#endif
