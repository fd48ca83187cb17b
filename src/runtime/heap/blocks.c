// A hash table of pages, each with a leaf of the blocks that begin in it. Neighbouring blocks so
// have neighbouring entries, and the table misses the cache no more often than the allocator does.
//
// It all lies in one reserved mapping, and grows in place with no system call. A block takes 11 to
// 22 bytes among others, and 28 to 32 alone in its page.
#include "runtime/heap/blocks.h"

#include "runtime/heap/leaves.h"
#include "runtime/intercepts.h"

#include <linux/futex.h>
#include <time.h>

enum {
    SHARD_BITS = 6,
    SHARDS = 1 << SHARD_BITS,
    NEIGHBOUR_BITS = 3, // so many pages in a row are in one shard
    FIRST_CHAINS = 64,  // a shard's chains lie in runs of this many
    BATCH_WORDS = 512,  // that a shard takes at a time
    MOST_WORDS = 1 << 29,
    WORDS_PER_CHAIN = 4,
    FEWEST_WORDS = 1 << 18,
    ADDRESS_BITS = 48,
    PAGE_WORDS = 2,       // in a `struct page`
    PAGE_BATCH_ORDER = 5, // they are taken in batches, so that they share cache lines
    FEW_PAGES = 16,
    SPINS = 200,
    NAP_NS = 20000,
    MOST_NAPS = 20000,
};

// A value is a site and a size. A size that does not fit is the value of the block's second byte.
static const uint64_t SIZE_ELSEWHERE = UINT32_MAX;

// Pages and leaves are known by their places in `words`. 0 is none.
struct __attribute__((may_alias)) page {
    uint64_t number : ADDRESS_BITS - OFFSET_BITS, order : 11, count : 16;
    uint64_t crowded : 1; // some entry may be away from its home
    uint32_t leaf, next;
};

struct shard {
    _Alignas(64) uintptr_t holder; // the thread that is changing it
    uint32_t abandoned;            // its holder never came back, so nobody waits for it
    uint32_t doublings;            // of its chains
    uint32_t pages, empty_pages;
    uint32_t batch, batch_end, spare_page;
    uint32_t spare[LEAF_ORDERS]; // lists of zeroed leaves, linked by their first words
};

// All zero is an empty table, which is what fork leaves.
struct table {
    struct shard shards[SHARDS];
    uint32_t words_used;
    _Alignas(PAGE) uint32_t chains[];
};

const void *only_thread;

static struct table *table;
static uint64_t *words;
static uint32_t capacity; // in words

static size_t table_size(void) {
    return sizeof *table + capacity / WORDS_PER_CHAIN * sizeof *table->chains +
           capacity * sizeof *words;
}

void blocks_create(void) {
    capacity = MOST_WORDS;
    while (!(table = map_table(table_size())) && capacity / 4 >= FEWEST_WORDS)
        capacity /= 4;
    words = table ? (uint64_t *)&table->chains[capacity / WORDS_PER_CHAIN] : NULL;
}

void blocks_destroy(void) {
    if (table)
        SYSTEM_CALL(SYS_munmap, table, table_size());
    table = NULL;
}

// The holder may be stopped, or a signal handler may have left by longjmp. The program must not
// hang for that, so the wait has an end. It naps on a futex, which every allocator may use too.
static __attribute__((noinline)) bool wait_for(struct shard *shard, uintptr_t self) {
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

static inline uint64_t hash_of(uint64_t page) {
    return (page >> NEIGHBOUR_BITS) * 0x9e3779b97f4a7c15;
}

static inline struct shard *lock_shard(uintptr_t address) {
    if (!table || address >> ADDRESS_BITS)
        return NULL;
    struct shard *shard = &table->shards[hash_of(address >> OFFSET_BITS) >> (64 - SHARD_BITS)];
    uintptr_t self = (uintptr_t)__builtin_thread_pointer();
    if (!is_alone() || shard->holder)
        return COMPARE_AND_SWAP(shard->holder, 0, self) || wait_for(shard, self) ? shard : NULL;
    STORE(shard->holder, self); // for a signal handler to see
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return shard;
}

static inline struct page *page_at(uint32_t place) {
    return (struct page *)&words[place];
}

static inline struct leaf leaf_of(const struct page *page) {
    return (struct leaf){&words[page->leaf], page->order};
}

static inline uint32_t chain_count(const struct shard *shard) {
    return (uint32_t)FIRST_CHAINS << shard->doublings;
}

static inline uint32_t most_chains(void) {
    return capacity / WORDS_PER_CHAIN / SHARDS;
}

static inline uint32_t *chain_at(const struct shard *shard, uint32_t index) {
    size_t run = (size_t)(index / FIRST_CHAINS) * SHARDS + (size_t)(shard - table->shards);
    return &table->chains[run * FIRST_CHAINS + index % FIRST_CHAINS];
}

static inline uint32_t *chain_for(const struct shard *shard, uint64_t page) {
    return chain_at(shard, (uint32_t)((hash_of(page) >> 32) + page) & (chain_count(shard) - 1));
}

static inline struct page *find_page(const struct shard *shard, uint64_t number) {
    for (uint32_t place = *chain_for(shard, number); place; place = page_at(place)->next)
        if (page_at(place)->number == number)
            return page_at(place);
    return NULL;
}

static void give_back(struct shard *shard, uint32_t place, uint32_t order) {
    words[place] = shard->spare[order];
    shard->spare[order] = place;
}

// Zeroed words, or 0. What is left of a batch is kept as smaller leaves.
static uint32_t take_words(struct shard *shard, uint32_t order) {
    uint32_t size = 1u << order, place = shard->spare[order];
    if (place) {
        shard->spare[order] = (uint32_t)words[place];
        words[place] = 0;
        return place;
    }
    if (shard->batch_end - shard->batch < size) {
        uint32_t wanted = size > BATCH_WORDS ? size : BATCH_WORDS;
        if (LOAD(table->words_used) >= capacity ||
            (place = FETCH_ADD(table->words_used, wanted) + BATCH_WORDS) + wanted > capacity)
            return 0;
        for (uint32_t rest; (rest = shard->batch_end - shard->batch); shard->batch += rest & -rest)
            give_back(shard, shard->batch, (uint32_t)__builtin_ctz(rest));
        shard->batch = place;
        shard->batch_end = place + wanted;
    }
    shard->batch += size;
    return shard->batch - size;
}

// Puts each page on its chain again, but frees those that have no block.
static void rechain(struct shard *shard, uint32_t old_count) {
    for (uint32_t i = 0; i < old_count; i++) {
        uint32_t next = *chain_at(shard, i);
        *chain_at(shard, i) = 0;
        for (uint32_t place; (place = next);) {
            struct page *page = page_at(place);
            next = page->next;
            if (page->count) {
                page->next = *chain_for(shard, page->number);
                *chain_for(shard, page->number) = place;
                continue;
            }
            give_back(shard, page->leaf, page->order);
            page->next = shard->spare_page;
            shard->spare_page = place;
        }
    }
    shard->pages -= shard->empty_pages;
    shard->empty_pages = 0;
}

static bool has_spare_page(struct shard *shard) {
    uint32_t batch = shard->spare_page ? 0 : take_words(shard, PAGE_BATCH_ORDER);
    for (uint32_t offset = batch ? 1 << PAGE_BATCH_ORDER : 0; offset;) {
        offset -= PAGE_WORDS;
        page_at(batch + offset)->next = shard->spare_page;
        shard->spare_page = batch + offset;
    }
    return shard->spare_page;
}

// An empty page is likely to be used again, so it is kept until it would cost more memory.
static __attribute__((noinline)) struct page *add_page(struct shard *shard, uint64_t number) {
    uint32_t chains = chain_count(shard);
    bool is_full = shard->pages >= chains && chains < most_chains();
    if (shard->empty_pages > shard->pages / 2 + FEW_PAGES) {
        rechain(shard, chains);
    } else if (is_full) {
        shard->doublings++;
        rechain(shard, chains);
    }
    uint32_t leaf = has_spare_page(shard) ? take_words(shard, 0) : 0, place = shard->spare_page;
    if (!leaf)
        return NULL;
    shard->spare_page = page_at(place)->next;
    uint32_t *chain = chain_for(shard, number);
    *page_at(place) =
        (struct page){.number = number & ((UINT64_C(1) << (ADDRESS_BITS - OFFSET_BITS)) - 1),
                      .leaf = leaf,
                      .next = *chain};
    *chain = place;
    shard->pages++;
    shard->empty_pages++;
    return page_at(place);
}

static __attribute__((noinline)) bool grow_leaf(struct shard *shard, struct page *page) {
    struct leaf old = leaf_of(page);
    uint32_t place = take_words(shard, old.order + 1);
    if (!place)
        return false;
    struct leaf new = {&words[place], old.order + 1};
    bool crowded = false;
    for (uint32_t i = 0; i < 1u << old.order; i++) {
        if (old.entries[i]) {
            uint64_t *entry = leaf_find(new, old.entries[i] & OFFSET_MASK);
            *entry = old.entries[i];
            crowded |= !leaf_is_home(new, entry);
        }
        old.entries[i] = 0;
    }
    give_back(shard, page->leaf, old.order);
    page->leaf = place;
    page->order++;
    page->crowded = crowded;
    return true;
}

// Sets `replaced` to the address's earlier value, or 0.
static inline __attribute__((always_inline)) bool put(uintptr_t address, uint64_t value,
                                                      uint64_t *replaced) {
    struct shard *shard = lock_shard(address);
    if (!shard)
        return false;
    struct page *page = find_page(shard, address >> OFFSET_BITS);
    if (!page)
        page = add_page(shard, address >> OFFSET_BITS);
    bool has_room = page && (page->count < leaf_room(page->order) || grow_leaf(shard, page));
    if (has_room) {
        uint64_t *entry = leaf_find(leaf_of(page), address & OFFSET_MASK);
        *replaced = *entry >> OFFSET_BITS;
        if (!*entry)
            shard->empty_pages -= !page->count++;
        *entry = value << OFFSET_BITS | (address & OFFSET_MASK);
        if (!leaf_is_home(leaf_of(page), entry))
            page->crowded = true;
    }
    STORE(shard->holder, 0);
    return has_room;
}

static inline __attribute__((always_inline)) uint64_t take(uintptr_t address) {
    struct shard *shard = lock_shard(address);
    if (!shard)
        return 0;
    struct page *page = find_page(shard, address >> OFFSET_BITS);
    uint64_t *entry = page ? leaf_find(leaf_of(page), address & OFFSET_MASK) : NULL;
    uint64_t value = entry ? *entry >> OFFSET_BITS : 0;
    if (value) {
        *entry = 0;
        if (page->crowded)
            leaf_close_gap(leaf_of(page), entry);
        if (!--page->count) {
            shard->empty_pages++;
            page->crowded = false;
        }
    }
    STORE(shard->holder, 0);
    return value;
}

static __attribute__((noinline)) bool put_size(uintptr_t address, uint64_t size) {
    return put(address + 1, size, &(uint64_t){0});
}

static __attribute__((noinline)) uint64_t take_size(uintptr_t address) {
    return take(address + 1);
}

static inline struct block block_of(uintptr_t address, uint64_t value) {
    uint64_t size = (uint32_t)value;
    return (struct block){size == SIZE_ELSEWHERE ? take_size(address) : size,
                          (uint32_t)(value >> 32)};
}

bool blocks_add(uintptr_t address, struct block block, struct block *replaced) {
    bool large = block.size >= SIZE_ELSEWHERE;
    uint64_t old = 0;
    if (!put(address, (uint64_t)block.site << 32 | (large ? SIZE_ELSEWHERE : block.size), &old))
        return false;
    *replaced = block_of(address, old);
    if (!large || put_size(address, block.size))
        return true;
    blocks_take(address);
    return false;
}

struct block blocks_take(uintptr_t address) {
    return block_of(address, take(address));
}
