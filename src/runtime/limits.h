// A program that lowers its own limit on memory must still get all that it left itself. The limit
// is therefore raised by the runtime's share, which the program is never shown.
#ifndef TARE_RUNTIME_LIMITS_H
#define TARE_RUNTIME_LIMITS_H

#include "runtime/runtime.h"

// Makes a prlimit64, if it is about this process's memory.
void limits_change(struct saved *saved);

// Before exec: the next program gets the limits that were asked for.
// A child of vfork must leave its parent's memory as it is, and is not the `owner`.
void limits_restore(bool owner);

// Makes the program's mlockall.
void limits_lock_memory(struct saved *saved);

#endif
