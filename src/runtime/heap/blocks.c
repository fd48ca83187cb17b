// A hash table of pages, each with a leaf of the blocks that begin in it. Neighbouring blocks so
// have neighbouring entries, and the table misses the cache no more often than the allocator does.
//
// It all lies in one reserved mapping, and grows in place with no system call. A block takes 11 to
// 22 bytes among others, and 28 to 32 alone in its page.
#include "runtime/heap/blocks.h"

#include "runtime/heap/leaves.h"
#include "runtime/intercepts.h"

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
    _Alignas(64) struct heap_lock lock;
    uint32_t doublings; // of its chains
    uint32_t pages, empty_pages;
    uint32_t batch, batch_end, spare_page;
    uint32_t spare[LEAF_ORDERS]; // lists of zeroed leaves, linked by their first words
};

// All zero is an empty table, which is what fork leaves.
struct table {
    struct shard shards[SHARDS];
    uint32_t words_used;
    _Alignas(PAGE) uint64_t recent[RECENT_BLOCKS];
    uint32_t chains[];
};

uint64_t *recent_blocks;

static struct table *table;
static uint64_t *words;
static uint32_t capacity; // in words

static size_t table_size(void) {
    return sizeof *table + capacity / WORDS_PER_CHAIN * sizeof *table->chains +
           capacity * sizeof *words;
}

bool blocks_create(void) {
    capacity = MOST_WORDS;
    while (!(table = map_table(table_size())) && capacity / 4 >= FEWEST_WORDS)
        capacity /= 4;
    if (!table)
        return false;
    recent_blocks = table->recent;
    words = (uint64_t *)&table->chains[capacity / WORDS_PER_CHAIN];
    return true;
}

void blocks_destroy(void) {
    if (table)
        SYSTEM_CALL(SYS_munmap, table, table_size());
    table = NULL;
}

static inline uint64_t hash_of(uint64_t page) {
    return (page >> NEIGHBOUR_BITS) * 0x9e3779b97f4a7c15;
}

static inline struct shard *lock_shard(uintptr_t address) {
    if (address >> ADDRESS_BITS)
        return NULL;
    struct shard *shard = &table->shards[hash_of(address >> OFFSET_BITS) >> (64 - SHARD_BITS)];
    return heap_lock_take(&shard->lock, LOAD(only_thread)) ? shard : NULL;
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

// NULL where the table is full.
static inline struct page *page_with_room(struct shard *shard, uintptr_t address) {
    struct page *page =
        find_page(shard, address >> OFFSET_BITS) ?: add_page(shard, address >> OFFSET_BITS);
    return page && (page->count < leaf_room(page->order) || grow_leaf(shard, page)) ? page : NULL;
}

// Returns the address's earlier value, or 0.
static inline uint64_t write_entry(struct shard *shard, struct page *page, uintptr_t address,
                                   uint64_t value) {
    uint64_t *entry = leaf_find(leaf_of(page), address & OFFSET_MASK), old = *entry;
    if (!old)
        shard->empty_pages -= !page->count++;
    *entry = value << OFFSET_BITS | (address & OFFSET_MASK);
    if (!leaf_is_home(leaf_of(page), entry))
        page->crowded = true;
    return old >> OFFSET_BITS;
}

static bool put(uintptr_t address, uint64_t value, uint64_t *replaced) {
    struct shard *shard = lock_shard(address);
    if (!shard)
        return false;
    struct page *page = page_with_room(shard, address);
    if (page)
        *replaced = write_entry(shard, page, address, value);
    heap_unlock(&shard->lock);
    return page;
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
    heap_unlock(&shard->lock);
    return value;
}

static __attribute__((noinline)) uint64_t take_size(uintptr_t address) {
    return take(address + 1);
}

static inline struct block block_of(uintptr_t address, uint64_t value) {
    uint64_t size = (uint32_t)value;
    return (struct block){size == SIZE_ELSEWHERE ? take_size(address) : size,
                          (uint32_t)(value >> 32)};
}

static inline uint64_t value_of(struct block block) {
    return (uint64_t)block.site << 32 | (block.size < SIZE_ELSEWHERE ? block.size : SIZE_ELSEWHERE);
}

static bool add_older(uintptr_t address, struct block block, void (*stale)(struct block)) {
    uint64_t old = 0;
    if (!put(address, value_of(block), &old))
        return false;
    if (old)
        stale(block_of(address, old));
    if (block.size < SIZE_ELSEWHERE || put(address + 1, block.size, &old))
        return true;
    blocks_take_older(address);
    return false;
}

static uintptr_t recent_address(const uint64_t *place, uint64_t entry) {
    uintptr_t address = (entry & ~RECENT_VALUE) >> RECENT_SHIFT;
    uint64_t grain = ((uint64_t)(place - recent_blocks) - recent_start(address)) % RECENT_BLOCKS;
    return address | grain << GRAIN_BITS;
}

// The old block moves with its shard locked, so a thread that misses it in one table finds it in
// the other.
static bool displace(uint64_t *place, uint64_t old, uint64_t entry, void (*stale)(struct block)) {
    uintptr_t address = recent_address(place, old);
    struct shard *shard = lock_shard(address);
    if (!shard)
        return false;
    struct page *page = page_with_room(shard, address);
    bool moves = page && recent_replace(place, old, entry, LOAD(only_thread));
    uint64_t replaced = moves ? write_entry(shard, page, address, value_of(recent_block(old))) : 0;
    heap_unlock(&shard->lock);
    if (replaced)
        stale(block_of(address, replaced));
    return moves;
}

bool blocks_add(uintptr_t address, struct block block, void (*stale)(struct block)) {
    bool alone = LOAD(only_thread);
    struct block same = recent_take(address, alone);
    if (same.site)
        stale(same);
    uint64_t *place = recent_place(address), old = LOAD(*place);
    if (old ? recent_fits(address, block) &&
                  displace(place, old, recent_entry(address, block), stale)
            : recent_add(address, block, alone))
        return true;
    return add_older(address, block, stale);
}

struct block blocks_take_older(uintptr_t address) {
    return block_of(address, take(address));
}
