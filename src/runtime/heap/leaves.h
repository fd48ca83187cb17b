// The blocks that begin in one page of the program's memory: a small table with linear probing.
// An entry has the block's offset in its low bits, and a value above them. 0 is a free entry.
#ifndef TARE_RUNTIME_HEAP_LEAVES_H
#define TARE_RUNTIME_HEAP_LEAVES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    OFFSET_BITS = 12,
    OFFSET_MASK = (1 << OFFSET_BITS) - 1,
    LEAF_ORDERS = OFFSET_BITS + 2, // the largest has room for a block at every offset
    SMALL_LEAF = 4,
};

struct leaf {
    uint64_t *entries;
    uint32_t order; // it has 2^order entries
};

static inline uint32_t leaf_room(uint32_t order) {
    uint32_t size = 1u << order;
    return size <= SMALL_LEAF ? size : size - size / 4;
}

// Neighbours have neighbouring homes.
static inline uint32_t leaf_home(struct leaf leaf, uint64_t entry) {
    return (uint32_t)(entry & OFFSET_MASK) << leaf.order >> OFFSET_BITS;
}

static inline bool leaf_is_home(struct leaf leaf, const uint64_t *entry) {
    return entry == &leaf.entries[leaf_home(leaf, *entry)];
}

// The entry for an offset, or a free one for it. NULL where a small leaf is full without it.
static inline uint64_t *leaf_find(struct leaf leaf, uint64_t offset) {
    uint32_t mask = (1u << leaf.order) - 1, home = leaf_home(leaf, offset), i = home;
    do {
        if ((leaf.entries[i] & OFFSET_MASK) == offset || !leaf.entries[i])
            return &leaf.entries[i];
        i = (i + 1) & mask;
    } while (i != home);
    return NULL;
}

// Later entries move back into the gap, unless that would put them before their homes.
static inline void leaf_close_gap(struct leaf leaf, const uint64_t *entry) {
    uint32_t mask = (1u << leaf.order) - 1, gap = (uint32_t)(entry - leaf.entries);
    for (uint32_t i = (gap + 1) & mask; leaf.entries[i]; i = (i + 1) & mask) {
        if (((i - leaf_home(leaf, leaf.entries[i])) & mask) < ((i - gap) & mask))
            continue;
        leaf.entries[gap] = leaf.entries[i];
        leaf.entries[gap = i] = 0;
    }
}

#endif
