// A block leaves the table before the allocator frees it, and enters it after the allocator has
// given it out. So two threads never hold one address at once. A pointer that is not in the table
// goes to the allocator all the same, and changes no figure.
#include "runtime/heap/heap.h"

#include "protocol/heap.h"
#include "runtime/heap/blocks.h"
#include "runtime/pairs.h"

#include <sys/mman.h>
#include <unwind.h>

enum { DEEPEST_ALLOCATOR = 1 << 16 }; // in bytes of stack

// The thread's outermost call of an allocator. It lies in that call's frame.
struct outer_call {
    uintptr_t seal;    // the complement of its own address, until the frame is written over
    uintptr_t freeing; // the block that it has taken out of the table
};

struct request {
    uintptr_t old; // the block that it frees or resizes, or 0
    uint64_t size;
};

static struct heap_tables *tables;
static __thread const struct outer_call *outer_call;
static __thread uintptr_t newest_block;
static __thread uint32_t newest_site;

void heap_begin(void) {
    tables = heap_tables(runtime.arena, &runtime.settings);
    only_thread = *runtime.arena_path ? __builtin_thread_pointer() : NULL; // unless attached to
    blocks_create();
}

void heap_end(void) {
    tables = NULL;
    blocks_destroy();
}

static inline struct heap_process *own_heap(void) {
    return &tables->processes[runtime.process];
}

static uint32_t new_site(uint32_t node, bool is_mapping) {
    uint32_t site = site_claim(&tables->site_pool, tables->site_owners, HEAP_SITES, &tables->full);
    if (!site)
        return 0;
    tables->sites[site].node = node;
    tables->sites[site].is_mapping = is_mapping;
    STORE(tables->site_of_node[node], site);
    return site;
}

// Its site, or 0 where it has none yet.
static inline uint32_t site_of(const struct intercept *call) {
    return has_node(call) ? LOAD(tables->site_of_node[number_of(call->node)]) % HEAP_SITES : 0;
}

// Returns the site, or 0 where the call is not recorded.
static inline __attribute__((always_inline)) uint32_t count_call(const struct intercept *call,
                                                                 uint64_t size) {
    if (LOAD(runtime.arena->stopped))
        return 0;
    uint32_t number = site_of(call);
    if (!number && has_node(call))
        number = new_site(number_of(call->node), call->kind == CALL_MMAP);
    if (!number) {
        FETCH_ADD(own_heap()->without_site, 1);
        return 0;
    }
    SOLE_ADD(tables->sites[number].allocations, 1);
    SOLE_ADD(tables->sites[number].bytes, size);
    return number;
}

static inline bool replace_pair(struct peak_pair *pair, int64_t *old_bytes, int64_t *old_peak,
                                int64_t bytes, int64_t peak) {
    if (!is_alone())
        return pair_compare_and_swap(pair, old_bytes, old_peak, bytes, peak);
    STORE(pair->bytes, bytes);
    STORE(pair->peak, peak);
    return true;
}

static inline void count_freed(struct block block) {
    if (is_alone())
        SOLE_ADD(tables->sites[block.site].freed_bytes, block.size);
    else
        FETCH_ADD(tables->sites[block.site].freed_bytes, block.size);
}

// Changes the process's live bytes. Returns the peak that the change comes after, or -1 if it makes
// a new one.
static inline int64_t change_level(int64_t change) {
    struct peak_pair *level = &own_heap()->live;
    int64_t bytes = LOAD(level->bytes), peak = LOAD(level->peak);
    while (!replace_pair(level, &bytes, &peak, bytes + change,
                         bytes + change > peak ? bytes + change : peak)) {
    }
    return bytes + change > peak ? -1 : peak;
}

// A change that comes before a peak which the site has already seen is part of that peak.
static inline void change_site(uint32_t site, int64_t change, int64_t after_peak) {
    struct peak_pair *since = &tables->sites[site].since_peak;
    int64_t bytes = LOAD(since->bytes), peak = LOAD(since->peak);
    while (peak <= after_peak &&
           !replace_pair(since, &bytes, &peak, (peak == after_peak ? bytes : 0) + change,
                         after_peak)) {
    }
}

// One block gives way to another in the same instant. Either may be absent.
static inline __attribute__((always_inline)) void exchange(struct block old, struct block new) {
    if (old.site && LOAD(tables->sites[old.site].forgotten)) {
        count_freed(old);
        old = (struct block){0};
    }
    if (!old.site && !new.site)
        return;
    int64_t peak = change_level((int64_t)(new.size - old.size));
    if (old.site) {
        count_freed(old);
        change_site(old.site, -(int64_t)old.size, peak);
    }
    if (new.site)
        change_site(new.site, (int64_t) new.size, peak);
}

static void drop(struct block block) {
    exchange(block, (struct block){0});
}

// An allocation is temporary if its thread frees it before it makes another.
static inline void note_if_temporary(uintptr_t address, struct block block) {
    if (block.site && block.site == newest_site && address == newest_block) {
        SOLE_ADD(tables->sites[block.site].temporary, 1);
        newest_block = 0;
    }
}

static inline void free_block(uintptr_t address) {
    struct block block = blocks_take(address);
    note_if_temporary(address, block);
    drop(block);
}

// Returns the block if it could be listed. One that was still listed at its address was freed
// unseen.
static inline struct block list_block(uintptr_t address, struct block block) {
    struct block replaced = {0};
    bool listed = blocks_add(address, block, &replaced);
    if (replaced.site)
        drop(replaced);
    if (listed)
        return block;
    FETCH_ADD(own_heap()->without_entry, 1);
    return (struct block){0};
}

static inline __attribute__((always_inline)) struct block
add_block(const struct intercept *call, uintptr_t address, uint64_t size) {
    uint32_t site = count_call(call, size);
    if (!site)
        return (struct block){0};
    __auto_type sizes = &tables->threads[own_thread_slot()].sizes[size_class_of(size)];
    SOLE_ADD(sizes->allocations, 1);
    SOLE_ADD(sizes->bytes, size);
    newest_block = address;
    newest_site = site;
    struct block block = list_block(address, (struct block){size, site});
    if (!block.site)
        count_freed((struct block){size, site});
    return block;
}

static inline uint64_t product(uint64_t count, uint64_t size) {
    uint64_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

static inline struct request request_of(const struct intercept *call) {
    const uint64_t *argument = call->arguments;
    switch (call->kind) {
    case CALL_FREE:
        return (struct request){argument[0], 0};
    case CALL_MEMALIGN:
    case CALL_MMAP:
        return (struct request){0, argument[1]};
    case CALL_CALLOC:
        return (struct request){0, product(argument[0], argument[1])};
    case CALL_HEAP_CALLOC:
        return (struct request){0, product(argument[1], argument[2])};
    case CALL_POSIX_MEMALIGN:
        return (struct request){0, argument[2]};
    case CALL_REALLOC:
    case CALL_XALLOCX:
        return (struct request){argument[0], argument[1]};
    case CALL_REALLOCARRAY:
        return (struct request){argument[0], product(argument[1], argument[2])};
    case CALL_HEAP_REALLOC:
        return (struct request){argument[1], argument[2]};
    case CALL_RUST_REALLOC:
        return (struct request){argument[0], argument[3]};
    default:
        return (struct request){0, argument[0]};
    }
}

// The address of the new block, or 0 if the call failed.
static inline uintptr_t block_given(const struct intercept *call, struct request *request,
                                    uint64_t result) {
    switch (call->kind) {
    case CALL_POSIX_MEMALIGN:
        return (int)result == 0 ? *(const uintptr_t *)call->arguments[0] : 0;
    case CALL_XALLOCX:
        return result >= request->size ? request->old : 0;
    case CALL_STRDUP:
        request->size = result ? strlen((const char *)result) + 1 : 0;
        return result;
    default:
        return result;
    }
}

// A request for 0 bytes that gives no block has freed the old one. Any other has failed.
static inline void finish(const struct intercept *call, struct request request, struct block old,
                          uint64_t result) {
    uintptr_t address = block_given(call, &request, result);
    if (call->kind == CALL_MMAP) {
        if ((void *)result != MAP_FAILED)
            count_call(call, request.size);
    } else if (address || !request.size) {
        note_if_temporary(request.old, old);
        exchange(old, address ? add_block(call, address, request.size) : (struct block){0});
    } else if (old.site && !list_block(request.old, old).site) {
        drop(old);
    }
}

__attribute__((used)) static _Unwind_Reason_Code leave_allocator(int version,
                                                                 _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        outer_call = NULL;
    return _URC_CONTINUE_UNWIND;
}

static __attribute__((noinline)) uint64_t run_outer_call(const struct intercept *call) {
    ON_UNWINDING(leave_allocator);
    struct request request = request_of(call);
    struct outer_call outer = {~(uintptr_t)&outer, request.old};
    uint64_t recording = recording_identity();
    struct block old = {0};
    STORE(outer_call, &outer);
    if (request.old && call->kind == CALL_FREE)
        free_block(request.old);
    else if (request.old)
        old = blocks_take(request.old);
    uint64_t result = intercept_proceed(call);
    if (call->kind != CALL_FREE && recording == recording_identity())
        finish(call, request, old, result);
    STORE(outer_call, NULL);
    return result;
}

// The same for the commonest kind, whose figures are fetched while the allocator works.
static __attribute__((noinline)) uint64_t run_malloc(const struct intercept *call) {
    ON_UNWINDING(leave_allocator);
    struct outer_call outer = {~(uintptr_t)&outer, 0};
    uint64_t recording = recording_identity(), size = call->arguments[0];
    STORE(outer_call, &outer);
    __builtin_prefetch(&tables->sites[site_of(call)], 1);
    __builtin_prefetch(&tables->threads[own_thread_slot()].sizes[size_class_of(size)], 1);
    uint64_t result = intercept_proceed(call);
    if (result && recording == recording_identity())
        exchange((struct block){0}, add_block(call, result, size));
    STORE(outer_call, NULL);
    return result;
}

// A longjmp out of the allocator leaves `outer_call` behind. It is then below this frame, far above
// it, or written over.
static inline bool is_inside_allocator(void) {
    uintptr_t distance = (uintptr_t)outer_call - (uintptr_t)__builtin_frame_address(0);
    return distance < DEEPEST_ALLOCATOR && outer_call->seal == ~(uintptr_t)outer_call;
}

// An allocator that calls another counts once. What it frees besides is seen, since a handler of
// `new` may free the program's own blocks.
uint64_t on_heap_call(struct intercept *call) {
    bool frees = call->kind == CALL_FREE || call->kind == CALL_LIBC_FREE;
    uintptr_t freed = frees ? call->arguments[0] : 0;
    if (only_thread && (call->kind == CALL_NEW_THREAD ||
                        only_thread != __builtin_thread_pointer() || local.shared))
        STORE(only_thread, NULL);
    if (tables && runtime.process && call->kind != CALL_NEW_THREAD && (freed || !frees)) {
        bool inside = is_inside_allocator();
        if (!inside && call->kind != CALL_LIBC_FREE)
            return call->kind == CALL_MALLOC ? run_malloc(call) : run_outer_call(call);
        if (freed && !(inside && freed == outer_call->freeing))
            free_block(freed);
    }
    call->declined = true;
    return 0;
}
