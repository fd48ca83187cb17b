// The process's live blocks, by address. A child of fork starts with none.
#ifndef TARE_RUNTIME_HEAP_BLOCKS_H
#define TARE_RUNTIME_HEAP_BLOCKS_H

#include "runtime/runtime.h"

// A site of 0 means that there is no such block.
struct block {
    uint64_t size;
    uint32_t site;
};

// While a process has one thread, its heap's tables need no locked instructions. This is that
// thread's pointer, or NULL.
extern const void *only_thread;

static inline bool is_alone(void) {
    return LOAD(only_thread);
}

void blocks_create(void);
void blocks_destroy(void);

// Fails where the table is full. `replaced` gets a block that was still listed at that address.
bool blocks_add(uintptr_t address, struct block block, struct block *replaced);

struct block blocks_take(uintptr_t address);

#endif
