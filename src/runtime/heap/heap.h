// Counts allocations by call path, for --heap.
#ifndef TARE_RUNTIME_HEAP_HEAP_H
#define TARE_RUNTIME_HEAP_HEAP_H

#include "runtime/intercepts.h"

void heap_begin(void);
void heap_end(void);
uint64_t on_heap_call(struct intercept *call);

#endif
