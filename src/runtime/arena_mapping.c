#include "runtime/arena_mapping.h"

#include "protocol/arena_segment.h"
#include "protocol/plan.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

static const uint64_t LAYOUT = sizeof(struct arena) + sizeof(struct plan);

static struct {
    size_t size;       // of the first mapping, which may hold some tables too
    uint64_t limit;    // on address space, as the program began
    uint32_t first_of; // the process whose first thread has a table
    bool is_segment;
} mapping;

static uint64_t limit_on(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

static void choose_size(void) {
    uint64_t space = limit_on(RLIMIT_AS), data = limit_on(RLIMIT_DATA);
    mapping.limit = space < data ? space : data;
    mapping.size =
        table_offset(&runtime.settings, mapping.limit == RLIM_INFINITY ? FIRST_TABLES : 0);
}

static struct arena *attach_segment(const struct arena_segment *segment) {
    struct shmid_ds status = {0};
    if (SYSTEM_CALL(SYS_shmctl, segment->id, IPC_STAT, &status) != 0 ||
        status.shm_segsz != segment->size)
        return NULL;
    long start = SYSTEM_CALL(SYS_shmat, segment->id, NULL, 0);
    if (start < 0)
        return NULL;
    struct arena *arena = (struct arena *)start;
    memcpy(&runtime.settings, &arena->settings, sizeof runtime.settings);
    choose_size();
    size_t kept = runtime.settings.layout == LAYOUT ? mapping.size : 0;
    SYSTEM_CALL(SYS_munmap, (uintptr_t)start + kept, segment->size - kept);
    SYSTEM_CALL(SYS_madvise, start, kept, MADV_DONTDUMP);
    FETCH_ADD(runtime.mapped[0], kept);
    return kept ? arena : NULL;
}

bool arena_map(long file) {
    long size = SYSTEM_CALL(SYS_pread64, file, &runtime.settings, sizeof runtime.settings, 0);
    mapping.first_of = 0;
    mapping.is_segment = size == sizeof(struct arena_segment);
    if (mapping.is_segment) {
        struct arena_segment segment;
        memcpy(&segment, &runtime.settings, sizeof segment);
        runtime.arena = attach_segment(&segment);
    } else if (size == sizeof runtime.settings && runtime.settings.layout == LAYOUT) {
        choose_size();
        runtime.arena = map_shared(file, mapping.size, 0);
    }
    SYSTEM_CALL(SYS_close, file);
    process_nodes = runtime.arena ? runtime.arena->nodes : NULL;
    return runtime.arena;
}

void arena_unmap(void) {
    SYSTEM_CALL(SYS_munmap, runtime.arena, mapping.size);
}

// The arena's file is closed by now, so a part is reached by mapping the arena again, further. For
// a moment that takes address space for all that is passed, so under a limit it goes in steps.
static void *map_further(uint64_t offset, size_t size) {
    uint64_t longest_step =
        mapping.limit == RLIM_INFINITY ? offset : table_bytes(&runtime.settings);
    uintptr_t at = (uintptr_t)runtime.arena;
    for (uint64_t left = offset; left;) {
        uint64_t step = left < longest_step ? left : longest_step;
        long start =
            SYSTEM_CALL(SYS_mremap, at, 0, step + (step == left ? size : PAGE), MREMAP_MAYMOVE);
        if (left != offset)
            SYSTEM_CALL(SYS_munmap, at, PAGE);
        if (start < 0)
            return NULL;
        SYSTEM_CALL(SYS_munmap, start, step);
        at = (uintptr_t)start + step;
        left -= step;
    }
    return (void *)at;
}

// The program keeps two thirds of its limit. The recorder, which may be under the same limit, maps
// every table up to this one. A forked child's first thread takes over its parent's shadow.
static bool has_room_for(uint32_t thread) {
    const uint64_t thread_size = (1ULL << 32) + table_bytes(&runtime.settings);
    return (mapping.first_of != runtime.pid ||
            runtime.mapped[0] + thread_size <= mapping.limit / 3) &&
           table_offset(&runtime.settings, thread) <= mapping.limit / 3 * 2;
}

struct row_entry *arena_map_table(uint32_t thread) {
    size_t offset = table_offset(&runtime.settings, thread);
    if (offset < mapping.size)
        return (struct row_entry *)((char *)runtime.arena + offset);
    struct row_entry *table =
        has_room_for(thread) ? map_further(offset, table_bytes(&runtime.settings)) : NULL;
    if (table) {
        mapping.first_of = runtime.pid;
        FETCH_ADD(runtime.mapped[0], table_bytes(&runtime.settings));
    } else {
        FETCH_OR(this_process()->troubles, TROUBLE_NO_ROOM);
    }
    return table;
}

void arena_unmap_table(struct row_entry *table) {
    if ((uintptr_t)table - (uintptr_t)runtime.arena >= mapping.size)
        SYSTEM_CALL(SYS_munmap, table, table_bytes(&runtime.settings));
}

void *arena_map_meters(long file, uint64_t offset, size_t size) {
    return mapping.is_segment ? map_further(offset, size) : map_shared(file, size, offset);
}
