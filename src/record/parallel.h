// Shares a pass over a large tree among the CPUs.
#ifndef TARE_RECORD_PARALLEL_H
#define TARE_RECORD_PARALLEL_H

#include <stddef.h>

// Calls `work` for runs that together cover 0 to `count`, and waits for them all.
void split_among_cpus(size_t count, void (*work)(void *context, size_t first, size_t end),
                      void *context);

#endif
