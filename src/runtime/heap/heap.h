// Counts allocations by call path, for --heap.
#ifndef TARE_RUNTIME_HEAP_HEAP_H
#define TARE_RUNTIME_HEAP_HEAP_H

#include "runtime/intercepts.h"

void heap_begin(void);
void heap_end(void);

// As on_intercept. The two commonest kinds have ways of their own.
bool on_malloc(struct intercept *call);
bool on_libc_free(struct intercept *call);
bool on_heap_call(struct intercept *call);

#endif
