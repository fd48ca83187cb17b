// A signal handler that unwinds must find the instruction that was interrupted, and not its copy in
// a stub. Every unwinder looks up the return from a handler in libc's index of unwind tables, so
// that entry is pointed at a table which knows the stubs. So are the runtime's entries for the
// trampolines that stubs call, since a signal can interrupt those too.
#ifndef TARE_RUNTIME_SIGNAL_FRAMES_H
#define TARE_RUNTIME_SIGNAL_FRAMES_H

#include "protocol/plan.h"

// These do nothing for a module that has no return from a handler. No thread may be in its code.
void signal_frames_divert(const struct plan *plan, uintptr_t module);
void signal_frames_restore(uintptr_t module);

// The entry that one of an index stands in for, or else itself.
uintptr_t signal_frames_original(uintptr_t entry);

#endif
