// What --heap records beside the metrics of each call path.
#ifndef TARE_MODEL_HEAP_H
#define TARE_MODEL_HEAP_H

#include "base/vec.h"

#include <stdint.h>

// Class c holds the sizes above 2^(c-1), up to 2^c. Class 0 holds 0 and 1.
enum { SIZE_CLASSES = 48 };

static inline uint32_t size_class_of(uint64_t size) {
    uint32_t bits = size > 1 ? 64 - (uint32_t)__builtin_clzll(size - 1) : 0;
    return bits < SIZE_CLASSES ? bits : SIZE_CLASSES - 1;
}

// A thread's allocations of one class. The thread is known by the root of its tree.
struct heap_sizes {
    uint32_t root, size_class;
    uint64_t allocations, bytes;
};

// The most bytes that a process had live since its previous point.
struct heap_point {
    uint32_t process;
    uint64_t ns, bytes;
};

// Memory that a path mapped itself, and not through the allocator.
struct heap_mapping {
    uint32_t node;
    uint64_t calls, bytes;
};

struct heap {
    VEC(struct heap_sizes) sizes;
    VEC(struct heap_point) timeline; // each process's points are together, and in order
    VEC(struct heap_mapping) mappings;
};

struct codec;
void code_heap_sections(struct codec *codec);

void heap_free(struct heap *heap);

#endif
