// A chained hash table in one reserved mapping. It grows in place, with no system call, and takes
// 20 bytes for a block's entry and 4 to 8 for its chain.
//
// Blocks that are near each other share a shard and have neighbouring chains, so the table misses
// the cache about as often as the allocator does.
#include "runtime/heap/blocks.h"

#include "runtime/intercepts.h"

#include <linux/futex.h>
#include <time.h>

enum {
    SHARD_BITS = 6,
    SHARDS = 1 << SHARD_BITS,
    REGION_BITS = 15,   // the blocks of one region are in one shard
    ALIGNMENT_BITS = 4, // of most blocks
    FIRST_CHAINS = PAGE / sizeof(uint32_t),
    BATCH = 64, // entries that a shard takes at a time
    MOST_BLOCKS = 1 << 28,
    FEWEST_BLOCKS = SHARDS * FIRST_CHAINS,
    ADDRESS_BITS = 48,
    SPINS = 200,
    NAP_NS = 20000,
    MOST_NAPS = 50000,
};

struct __attribute__((packed, aligned(4))) entry {
    uint64_t address : ADDRESS_BITS, high_size : 64 - ADDRESS_BITS;
    uint32_t low_size, site, next;
};

struct shard {
    _Alignas(64) uintptr_t holder; // the thread that is changing it
    uint32_t abandoned;            // its holder never came back, so nobody waits for it
    uint32_t count, doublings;
    uint32_t spare; // a list of entries
};

// All zero is an empty table, which is what fork leaves.
struct table {
    struct shard shards[SHARDS];
    uint32_t batches;
    _Alignas(PAGE) uint32_t chains[];
};

static struct table *table;
static struct entry *entries;
static uint32_t capacity;

static size_t table_size(void) {
    return sizeof *table + capacity * (sizeof *table->chains + sizeof *entries);
}

void blocks_create(void) {
    capacity = MOST_BLOCKS;
    while (!(table = map_table(table_size())) && capacity > FEWEST_BLOCKS)
        capacity /= 4;
    entries = table ? (struct entry *)&table->chains[capacity] : NULL;
}

void blocks_destroy(void) {
    if (table)
        SYSTEM_CALL(SYS_munmap, table, table_size());
    table = NULL;
}

// The holder may be stopped, or a signal handler may have left by longjmp. The program must not
// hang for that, so the wait has an end. It naps on a futex, which every allocator may use too.
static bool wait_for(struct shard *shard, uintptr_t self) {
    for (uint32_t tries = 0; tries < SPINS + MOST_NAPS; tries++) {
        uintptr_t holder = LOAD(shard->holder);
        if (!holder && COMPARE_AND_SWAP(shard->holder, 0, self)) {
            STORE(shard->abandoned, false);
            return true;
        }
        if (holder == self || LOAD(shard->abandoned))
            return false;
        if (tries >= SPINS)
            SYSTEM_CALL(SYS_futex, &shard->abandoned, FUTEX_WAIT_PRIVATE, false,
                        &(struct timespec){.tv_nsec = NAP_NS});
    }
    STORE(shard->abandoned, true);
    return false;
}

static inline uint64_t region_hash(uintptr_t address) {
    return (address >> REGION_BITS) * 0x9e3779b97f4a7c15;
}

static inline struct shard *lock_shard(uintptr_t address) {
    if (!table || address >> ADDRESS_BITS)
        return NULL;
    struct shard *shard = &table->shards[region_hash(address) >> (64 - SHARD_BITS)];
    uintptr_t self = (uintptr_t)__builtin_thread_pointer();
    return COMPARE_AND_SWAP(shard->holder, 0, self) || wait_for(shard, self) ? shard : NULL;
}

static inline uint32_t chain_count(const struct shard *shard) {
    return (uint32_t)FIRST_CHAINS << shard->doublings;
}

static inline uint32_t *chains_of(const struct shard *shard) {
    return &table->chains[(size_t)(shard - table->shards) * (capacity / SHARDS)];
}

static inline uint32_t *chain_for(const struct shard *shard, uintptr_t address) {
    uint64_t hash = (region_hash(address) >> 32) + (address >> ALIGNMENT_BITS);
    return &chains_of(shard)[hash & (chain_count(shard) - 1)];
}

// The link that leads to the address's entry, or the 0 that ends its chain.
static inline uint32_t *find(const struct shard *shard, uintptr_t address) {
    uint32_t *link = chain_for(shard, address);
    while (*link && entries[*link].address != address)
        link = &entries[*link].next;
    return link;
}

static void double_chains(struct shard *shard) {
    uint32_t *chains = chains_of(shard), count = chain_count(shard);
    shard->doublings++;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t next = chains[i];
        chains[i] = 0;
        for (uint32_t entry; (entry = next);) {
            uint32_t *chain = chain_for(shard, entries[entry].address);
            next = entries[entry].next;
            entries[entry].next = *chain;
            *chain = entry;
        }
    }
}

// Entry 0 ends a list, so the first batch is never given out.
static bool take_batch(struct shard *shard) {
    if (LOAD(table->batches) >= capacity / BATCH - SHARDS)
        return false;
    shard->spare = (FETCH_ADD(table->batches, 1) + 1) * BATCH;
    for (uint32_t entry = shard->spare; entry < shard->spare + BATCH - 1; entry++)
        entries[entry].next = entry + 1;
    return true;
}

static inline struct block block_of(const struct entry *entry) {
    return (struct block){(uint64_t)entry->high_size << 32 | entry->low_size, entry->site};
}

bool blocks_add(uintptr_t address, struct block block, struct block *replaced) {
    struct shard *shard = lock_shard(address);
    if (!shard)
        return false;
    uint32_t *link = find(shard, address), next = 0;
    if (*link) {
        *replaced = block_of(&entries[*link]);
        next = entries[*link].next;
    } else if (shard->spare || take_batch(shard)) {
        *link = shard->spare;
        shard->spare = entries[*link].next;
        shard->count++;
    }
    bool added = *link;
    if (added)
        entries[*link] =
            (struct entry){address & ((UINT64_C(1) << ADDRESS_BITS) - 1),
                           (uint16_t)(block.size >> 32), (uint32_t)block.size, block.site, next};
    if (shard->count > chain_count(shard) && chain_count(shard) < capacity / SHARDS)
        double_chains(shard);
    STORE(shard->holder, 0);
    return added;
}

struct block blocks_take(uintptr_t address) {
    struct block block = {0};
    struct shard *shard = lock_shard(address);
    if (!shard)
        return block;
    uint32_t *link = find(shard, address), entry = *link;
    if (entry) {
        block = block_of(&entries[entry]);
        *link = entries[entry].next;
        entries[entry].next = shard->spare;
        shard->spare = entry;
        shard->count--;
    }
    STORE(shard->holder, 0);
    return block;
}
