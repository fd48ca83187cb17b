// A block leaves the table before the allocator frees it, and enters it after the allocator has
// given it out. So two threads never hold one address at once. A pointer that is not in the table
// goes to the allocator all the same, and changes no figure.
#include "runtime/heap/heap.h"

#include "protocol/heap.h"
#include "runtime/heap/blocks.h"
#include "runtime/heap/level.h"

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

// The functions so marked are compiled twice, for a thread that is alone and for one that is not.
#define SPECIALISED static inline __attribute__((always_inline))

void heap_begin(void) {
    only_thread = *runtime.arena_path ? __builtin_thread_pointer() : NULL; // unless attached to
    tables = heap_tables(runtime.arena, &runtime.settings);
    if (!blocks_create()) {
        STORE(tables->unmapped, true);
        tables = NULL;
    }
}

void heap_end(void) {
    tables = NULL;
    blocks_destroy();
}

static inline struct heap_process *own_heap(void) {
    return &tables->processes[runtime.process];
}

static inline bool is_alone(void) {
    const void *only = LOAD(only_thread);
    if (only == __builtin_thread_pointer() && !local.shared)
        return true;
    if (only)
        STORE(only_thread, NULL);
    return false;
}

static __attribute__((noinline)) uint32_t new_site(const struct intercept *call) {
    uint32_t node = node_of(call);
    uint32_t site =
        node ? site_claim(&tables->site_pool, tables->site_owners, HEAP_SITES, &tables->full) : 0;
    if (!site) {
        FETCH_ADD(own_heap()->without_site, 1);
        return 0;
    }
    tables->sites[site].node = node;
    tables->sites[site].thread = (uint16_t)own_thread_slot();
    tables->sites[site].is_mapping = call->kind == CALL_MMAP;
    STORE(tables->site_of_node[node], site);
    return site;
}

// Its site, or 0 where it has none yet.
static inline uint32_t site_of(const struct intercept *call) {
    return LOAD(tables->site_of_node[node_of(call)]) % HEAP_SITES;
}

// Returns the site, or 0 where the call is not recorded.
SPECIALISED uint32_t count_call(const struct intercept *call, uint64_t size) {
    uint32_t number = LOAD(runtime.arena->stopped) ? 0 : site_of(call) ?: new_site(call);
    if (number) {
        tables->sites[number].allocations++;
        tables->sites[number].bytes += size;
    }
    return number;
}

// A change that makes a new peak is part of that peak.
static inline void change_own_site(struct heap_site *site, int64_t change, int64_t after_peak) {
    struct peak_pair *since = &site->own.since_peak;
    if (since->peak == after_peak)
        since->bytes += change;
    else if (since->peak < after_peak)
        *since = (struct peak_pair){change, after_peak};
}

// So is one that comes before a peak which another thread has already brought here.
static __attribute__((noinline)) void count_freed_elsewhere(struct block block,
                                                            int64_t after_peak) {
    struct site_changes *changes = &tables->freed_elsewhere[block.site];
    if (!LOAD(own_heap()->frees_elsewhere))
        STORE(own_heap()->frees_elsewhere, true);
    FETCH_ADD(changes->freed_bytes, block.size);
    int64_t bytes = LOAD(changes->since_peak.bytes), peak = LOAD(changes->since_peak.peak);
    while (peak <= after_peak &&
           !pair_compare_and_swap(&changes->since_peak, &bytes, &peak,
                                  (peak == after_peak ? bytes : 0) - (int64_t)block.size,
                                  after_peak)) {
    }
}

SPECIALISED void count_freed(struct block block, int64_t after_peak, bool alone) {
    struct heap_site *site = &tables->sites[block.site];
    if (alone || site->thread == own_thread_slot()) {
        site->own.freed_bytes += block.size;
        change_own_site(site, -(int64_t)block.size, after_peak);
    } else {
        count_freed_elsewhere(block, after_peak);
    }
}

// One block gives way to another in the same instant. Either may be absent.
SPECIALISED void exchange(struct block old, struct block new, bool alone) {
    bool counts = old.site && !LOAD(tables->sites[old.site].forgotten);
    int64_t change = (int64_t)((new.site ? new.size : 0) - (counts ? old.size : 0));
    int64_t peak = counts || new.site ? level_change(own_heap(), change, alone) : NEW_PEAK;
    if (old.site)
        count_freed(old, peak, alone);
    if (new.site)
        change_own_site(&tables->sites[new.site], (int64_t) new.size, peak);
}

static void drop(struct block block) {
    exchange(block, (struct block){0}, LOAD(only_thread));
}

// An allocation is temporary if its thread frees it before it makes another.
static inline void note_if_temporary(uintptr_t address, struct block block) {
    if (address == newest_block && block.site && block.site == newest_site) {
        tables->sites[block.site].temporary++;
        newest_block = 0;
    }
}

SPECIALISED void free_block(uintptr_t address, bool alone) {
    struct block block = blocks_take(address, alone);
    note_if_temporary(address, block);
    exchange(block, (struct block){0}, alone);
}

static __attribute__((noinline)) bool list_block(uintptr_t address, struct block block) {
    bool listed = blocks_add(address, block, drop);
    if (!listed)
        FETCH_ADD(own_heap()->without_entry, 1);
    return listed;
}

// Returns the block if it could be listed.
SPECIALISED struct block add_block(const struct intercept *call, uintptr_t address, uint64_t size,
                                   bool alone) {
    struct block block = {size, count_call(call, size)};
    if (!block.site)
        return block;
    __auto_type sizes = &tables->threads[own_thread_slot()].sizes[size_class_of(size)];
    sizes->allocations++;
    sizes->bytes += size;
    newest_block = address;
    newest_site = block.site;
    if (recent_add(address, block, alone) || list_block(address, block))
        return block;
    tables->sites[block.site].own.freed_bytes += size;
    return (struct block){0};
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
static inline uintptr_t block_given(const struct intercept *call, struct request *request) {
    uint64_t result = call->result;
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
static inline void finish(const struct intercept *call, struct request request, struct block old) {
    uintptr_t address = block_given(call, &request);
    if (call->kind == CALL_MMAP) {
        if ((void *)call->result != MAP_FAILED)
            count_call(call, request.size);
    } else if (address || !request.size) {
        bool alone = is_alone();
        note_if_temporary(request.old, old);
        exchange(old, address ? add_block(call, address, request.size, alone) : (struct block){0},
                 alone);
    } else if (old.site && !list_block(request.old, old)) {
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

static inline bool is_recording(void) {
    return tables && runtime.process;
}

// A longjmp out of the allocator leaves `outer_call` behind. It is then below this call, far above
// it, or written over.
static inline bool is_inside_allocator(const struct intercept *call) {
    uintptr_t distance = (uintptr_t)outer_call - (uintptr_t)call;
    return distance < DEEPEST_ALLOCATOR && outer_call->seal == ~(uintptr_t)outer_call;
}

static __attribute__((noinline)) bool run_outer_call(struct intercept *call) {
    ON_UNWINDING(leave_allocator);
    struct request request = request_of(call);
    struct outer_call outer = {~(uintptr_t)&outer, request.old};
    uint64_t recording = recording_identity();
    struct block old = {0};
    STORE(outer_call, &outer);
    if (request.old && call->kind == CALL_FREE)
        free_block(request.old, is_alone());
    else if (request.old)
        old = blocks_take(request.old, is_alone());
    intercept_proceed(call);
    if (call->kind != CALL_FREE && recording == recording_identity())
        finish(call, request, old);
    STORE(outer_call, NULL);
    return intercept_finish(call);
}

static __attribute__((noinline)) bool run_malloc(struct intercept *call) {
    ON_UNWINDING(leave_allocator);
    struct outer_call outer = {~(uintptr_t)&outer, 0};
    uint64_t recording = recording_identity();
    STORE(outer_call, &outer);
    __builtin_prefetch(&tables->sites[site_of(call)], 1);
    intercept_proceed(call);
    uint64_t address = call->result, size = call->arguments[0];
    if (address && recording == recording_identity()) {
        if (is_alone())
            exchange((struct block){0}, add_block(call, address, size, true), true);
        else
            exchange((struct block){0}, add_block(call, address, size, false), false);
    }
    STORE(outer_call, NULL);
    return intercept_finish(call);
}

// An allocator that calls another counts once.
bool on_malloc(struct intercept *call) {
    return !is_inside_allocator(call) && is_recording() && run_malloc(call);
}

// What an allocator frees besides is seen, since a handler of `new` may free the program's blocks.
bool on_libc_free(struct intercept *call) {
    uintptr_t address = call->arguments[0];
    if (!address || !is_recording() ||
        (is_inside_allocator(call) && address == outer_call->freeing))
        return false;
    if (is_alone())
        free_block(address, true);
    else
        free_block(address, false);
    return false;
}

bool on_heap_call(struct intercept *call) {
    if (call->kind == CALL_NEW_THREAD) {
        STORE(only_thread, NULL);
        return false;
    }
    if (call->kind == CALL_FREE && (!call->arguments[0] || is_inside_allocator(call)))
        return on_libc_free(call);
    return !is_inside_allocator(call) && is_recording() && run_outer_call(call);
}
