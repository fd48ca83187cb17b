// The process's live blocks, by address. A child of fork starts with none.
//
// Most blocks die young, so a new one goes to a small table where its address gives it one place,
// which needs no search and no lock. It stays until it is freed, or until another block wants that
// place and moves it to the large table in blocks.c.
#ifndef TARE_RUNTIME_HEAP_BLOCKS_H
#define TARE_RUNTIME_HEAP_BLOCKS_H

#include "runtime/heap/sharing.h"

// A site of 0 means that there is no such block.
struct block {
    uint64_t size;
    uint32_t site;
};

// A recent block is one word: its address, shifted left, with its size in place of the bits that
// its place in the table tells, and its site in the low bits.
enum {
    GRAIN_BITS = 5, // blocks that are this far apart have different places
    RECENT_BITS = 19,
    RECENT_BLOCKS = 1 << RECENT_BITS,
    RECENT_SHIFT = 17,
    RECENT_SIZE_SHIFT = RECENT_SHIFT + GRAIN_BITS,
    RECENT_ALIGNMENT = HEAP_SITES >> RECENT_SHIFT,
};

static const uint64_t RECENT_ADDRESSES = (UINT64_MAX >> RECENT_SHIFT) & -(uint64_t)RECENT_ALIGNMENT;
static const uint64_t RECENT_VALUE =
    (uint64_t)(RECENT_BLOCKS - 1) << RECENT_SIZE_SHIFT | (HEAP_SITES - 1);

extern uint64_t *recent_blocks;

// The functions below need it to have succeeded.
bool blocks_create(void);
void blocks_destroy(void);

// Threads' arenas are aligned alike, so each stretch of addresses starts at another place.
static inline uint64_t recent_start(uintptr_t address) {
    return (address >> (GRAIN_BITS + RECENT_BITS)) * 0x2f1bd;
}

static inline uint64_t *recent_place(uintptr_t address) {
    return &recent_blocks[((address >> GRAIN_BITS) + recent_start(address)) % RECENT_BLOCKS];
}

static inline bool recent_fits(uintptr_t address, struct block block) {
    return !(address & ~RECENT_ADDRESSES) && block.size < RECENT_BLOCKS;
}

static inline uint64_t recent_entry(uintptr_t address, struct block block) {
    return (address << RECENT_SHIFT & ~RECENT_VALUE) | block.size << RECENT_SIZE_SHIFT | block.site;
}

static inline struct block recent_block(uint64_t entry) {
    return (struct block){(entry >> RECENT_SIZE_SHIFT) % RECENT_BLOCKS, entry % HEAP_SITES};
}

static inline bool recent_replace(uint64_t *place, uint64_t old, uint64_t entry, bool alone) {
    if (!alone)
        return COMPARE_AND_SWAP(*place, old, entry);
    STORE(*place, entry);
    return true;
}

// Fails unless the block's place is free.
static inline bool recent_add(uintptr_t address, struct block block, bool alone) {
    uint64_t *place = recent_place(address);
    return recent_fits(address, block) && !LOAD(*place) &&
           recent_replace(place, 0, recent_entry(address, block), alone);
}

static inline struct block recent_take(uintptr_t address, bool alone) {
    uint64_t *place = recent_place(address), entry = LOAD(*place);
    bool found = !(address & ~RECENT_ADDRESSES) &&
                 !((entry ^ address << RECENT_SHIFT) & ~RECENT_VALUE) &&
                 recent_replace(place, entry, 0, alone);
    return recent_block(found ? entry : 0);
}

// Fails where the table is full. `stale` is given any block that it finds to have been freed
// unseen, since another has its address.
bool blocks_add(uintptr_t address, struct block block, void (*stale)(struct block));

struct block blocks_take_older(uintptr_t address);

static inline struct block blocks_take(uintptr_t address, bool alone) {
    struct block block = recent_take(address, alone);
    return block.site ? block : blocks_take_older(address);
}

#endif
