// Counts acquisitions and waits by lock and call path, for --locks.
#ifndef TARE_RUNTIME_LOCKS_LOCKS_H
#define TARE_RUNTIME_LOCKS_LOCKS_H

#include "runtime/intercepts.h"

void locks_begin(void);
void locks_end(void);

// As on_intercept.
bool on_lock_call(struct intercept *call);

#endif
