#include "runtime/shadow/region.h"

#include "runtime/arena_mapping.h"

#include <link.h>
#include <sys/mman.h>

#define SHADOW_SIZE (1ULL << 32)

// Some processors stall where a slot shares its low twelve bits with the stack.
enum { SHADOW_SKEW = PAGE / 2, SHADOW_MARGIN = 2 * PAGE, RESERVED_REGIONS = 64 };

static struct region *regions[ARENA_THREADS]; // by their records' numbers
static struct row_entry *tables[ARENA_THREADS];
static uint32_t records_used, tables_used;
static struct region *free_regions;

static size_t index_offset(void) {
    return sizeof(struct region) + SHADOW_SIZE + SHADOW_MARGIN;
}

static size_t region_size(void) {
    return index_offset() + index_size();
}

static struct region *map_region(void) {
    struct region *region = map_private(region_size());
    if (region) {
        SYSTEM_CALL(SYS_madvise, region, region_size(), MADV_WIPEONFORK);
        SYSTEM_CALL(SYS_madvise, region, region_size(), MADV_NOHUGEPAGE);
    }
    return region;
}

static void free_region(struct region *region) {
    do
        region->next_free = LOAD(free_regions);
    while (!COMPARE_AND_SWAP(free_regions, region->next_free, region));
}

// Regions are freed only while there is one thread, so none can come back to the list meanwhile.
static struct region *take_region(void) {
    for (struct region *region; (region = LOAD(free_regions));)
        if (COMPARE_AND_SWAP(free_regions, region, region->next_free))
            return region;
    return map_region();
}

static uintptr_t shadow_of(const struct region *region) {
    return (uintptr_t)(region + 1) + SHADOW_SKEW;
}

// Stubs read the blank region as a shadow, a row and a list of return addresses. All that they
// write there are the zeroes that they have read.
static void point_at_blank(struct local *storage) {
    storage->region = NULL;
    storage->spare_stack = 0;
    storage->shadow = (uintptr_t)runtime.blank + SHADOW_SKEW;
    storage->table = runtime.blank;
    storage->trusted = runtime.blank;
}

// What the loader copies into each new thread's storage.
static struct local *initial_storage(void) {
    const ElfW(Phdr) *segment = (const void *)((const char *)__ehdr_start + __ehdr_start->e_phoff);
    while (segment->p_type != PT_TLS)
        segment++;
    return (struct local *)((char *)__ehdr_start + segment->p_vaddr + storage_offset());
}

bool regions_create(void) {
    struct region *blank = map_region();
    if (!blank)
        return false;
    blank->ours = true;
    last_row = row_count(&runtime.settings) * ENTRY_SIZE;
    runtime.blank = blank + 1;
    point_at_blank(initial_storage());
    point_at_blank(&local);
    return true;
}

static struct region *blank_region(void) {
    return (struct region *)runtime.blank - 1;
}

static void free_all_but(const struct region *kept) {
    for (; records_used; regions[records_used] = NULL)
        if (regions[--records_used] && regions[records_used] != kept)
            free_region(regions[records_used]);
}

void regions_destroy(void) {
    free_all_but(NULL);
    for (; tables_used; tables[tables_used] = NULL)
        if (tables[--tables_used])
            arena_unmap_table(tables[tables_used]);
    if (runtime.blank)
        free_region(blank_region());
    for (struct region *region; (region = free_regions);) {
        free_regions = region->next_free;
        SYSTEM_CALL(SYS_munmap, region, region_size());
    }
}

bool regions_are_ours(void) {
    return blank_region()->ours;
}

// The caller may be running on its own region's stack, so that one is the next to be taken.
void regions_inherit(void) {
    blank_region()->ours = true;
    free_regions = NULL; // the list was wiped with them
    free_all_but(local.region);
    if (local.region)
        free_region(local.region);
}

void regions_reserve(void) {
    struct region *region;
    for (int i = 0; i < RESERVED_REGIONS && (region = map_region()); i++)
        free_region(region);
}

static void include(uint32_t *used, uint32_t thread) {
    for (uint32_t before; (before = LOAD(*used)) <= thread;)
        COMPARE_AND_SWAP(*used, before, thread + 1);
}

bool region_enter(uint32_t thread) {
    include(&records_used, thread);
    include(&tables_used, thread);
    if ((!tables[thread] && !(tables[thread] = arena_map_table(thread))) ||
        (!regions[thread] && !(regions[thread] = take_region())))
        return false;
    struct region *region = regions[thread];
    region->open_count = 0;
    local.region = region;
    local.index = (struct index *)((char *)region + index_offset());
    local.table = tables[thread];
    local.shadow = shadow_of(region);
    local.spare_stack = (uintptr_t)(region + 1);
    return true;
}

void region_leave(void) {
    point_at_blank(&local);
}
