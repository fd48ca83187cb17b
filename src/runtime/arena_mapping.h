// Maps the arena and the parts that follow it, within any limit on address space.
#ifndef TARE_RUNTIME_ARENA_MAPPING_H
#define TARE_RUNTIME_ARENA_MAPPING_H

#include "runtime/runtime.h"

// Sets the runtime's arena and settings, and closes the file.
bool arena_map(long file);
void arena_unmap(void);

// For the thread's record of that number. NULL where a limit leaves no room for one more thread.
struct row_entry *arena_map_table(uint32_t thread);
void arena_unmap_table(struct row_entry *table);

// `file` is the arena's.
void *arena_map_meters(long file, uint64_t offset, size_t size);

#endif
