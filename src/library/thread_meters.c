#include "library/thread_meters.h"

#include "library/names.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_THREADS = 65536,
    MOST_SCOPES = 250000, // so that a recursive scope leaves room for the other meters
    FIRST_SLOTS = 64,
    LEAST_RING_SIZE = 256,
    BLOCKS_OF_ONE_RING_SIZE = 32, // after each so many blocks, new rings are half the size
    SIGNAL_FRAME_SIZE = 512,      // at least
};

_Static_assert(offsetof(struct thread_meters, frames) ==
                   offsetof(struct thread_meters, shared) + sizeof(struct meter_block),
               "readers look for the frames here");

__thread struct this_thread this_thread = {.ready = NOT_READY};

static pthread_key_t exit_key;
static bool exit_key_exists;
static void (*end_intervals)(struct thread_meters *);

static void *allocate(struct meter_arena *arena, size_t size) {
    uint32_t offset = arena_allocate(arena, size);
    return offset ? arena_at(arena, offset) : NULL;
}

static void *full(struct meter_arena *arena) {
    arena_fault(arena, FAULT_FULL);
    return NULL;
}

static void push(uint32_t *latest, uint32_t *earlier, uint32_t offset) {
    *earlier = LOAD(*latest);
    while (!SWAP_IF(*latest, earlier, offset))
        continue;
}

static struct thread_meters *meters_at(struct meter_arena *arena, uint32_t offset) {
    return arena_at(arena, offset - offsetof(struct thread_meters, shared));
}

static struct thread_meters *new_meters(struct meter_arena *arena, uint32_t others) {
    uint32_t halvings = (uint32_t)smaller(others / BLOCKS_OF_ONE_RING_SIZE, 31);
    uint32_t ring_size = (uint32_t)larger((uint32_t)METER_RING_SIZE >> halvings, LEAST_RING_SIZE);
    struct thread_meters *meters = allocate(arena, sizeof *meters);
    struct slot *slots = meters ? allocate(arena, FIRST_SLOTS * sizeof *slots) : NULL;
    struct meter_span *ring = slots ? allocate(arena, ring_size * sizeof *ring) : NULL;
    if (!ring)
        return NULL;
    meters->arena = arena;
    meters->slots = slots;
    meters->slot_mask = FIRST_SLOTS - 1;
    meters->ring = ring;
    meters->ring_mask = ring_size - 1;
    meters->taken = true;
    // With these, the quick paths need no test for a name or a token of 0.
    meters->scopes[0].name = UINT32_MAX;
    meters->frames[0].token = UINT64_MAX;
    meters->shared.ring = arena_offset(arena, ring);
    meters->shared.ring_size = ring_size;
    push(&arena->header.latest_block, &meters->shared.earlier,
         arena_offset(arena, &meters->shared));
    return meters;
}

static struct thread_meters *take_meters(struct meter_arena *arena) {
    uint32_t others = 0;
    for (uint32_t at = LOAD(arena->header.latest_block); at; others++) {
        struct thread_meters *meters = meters_at(arena, at);
        if (!LOAD(meters->taken) && SWAP_IF(meters->taken, &(bool){false}, true))
            return meters;
        at = meters->shared.earlier;
    }
    return new_meters(arena, others);
}

static void note_kernel_name(struct meter_thread *thread) {
    uint64_t name[COUNT_OF(thread->kernel_name)] = {0};
    prctl(PR_GET_NAME, name);
    for (size_t i = 0; i < COUNT_OF(name); i++)
        STORE(thread->kernel_name[i], name[i]);
}

static uint32_t new_record(struct meter_arena *arena, uint32_t tid) {
    struct meter_thread *thread = allocate(arena, sizeof *thread);
    if (!thread)
        return 0;
    thread->tid = tid;
    thread->start = arena_now(arena);
    note_kernel_name(thread);
    push(&arena->header.latest_thread, &thread->earlier, arena_offset(arena, thread));
    return arena_offset(arena, thread);
}

static uint32_t own_record(struct thread_meters *meters) {
    if (!this_thread.record && FETCH_ADD(meters->arena->header.threads, 1) < MOST_THREADS)
        this_thread.record = new_record(meters->arena, (uint32_t)syscall(SYS_gettid));
    if (this_thread.record)
        return this_thread.record;
    if (!meters->later_threads)
        meters->later_threads = new_record(meters->arena, 0);
    return meters->later_threads;
}

static struct thread_meters *join(struct meter_arena *arena) {
    struct thread_meters *meters = take_meters(arena);
    uint32_t record = meters ? own_record(meters) : 0;
    if (!record) {
        if (meters)
            STORE(meters->taken, false);
        return full(arena);
    }
    STORE(meters->shared.thread, record);
    memset(meters->states, 0, sizeof meters->states);
    meters->states[0].name = UINT32_MAX; // so that a name of 0 is not found
    this_thread.meters = meters;
    if (LOAD(exit_key_exists))
        pthread_setspecific(exit_key, meters);
    return meters;
}

// It waits one round, so that the program's own thread destructors still see the thread's state.
static void at_thread_exit(void *value) {
    if (!this_thread.ending) {
        this_thread.ending = true;
        pthread_setspecific(exit_key, value);
        return;
    }
    this_thread.ready = NOT_READY;
    struct thread_meters *meters = this_thread.meters ? thread_enter() : NULL;
    if (!meters)
        return;
    end_intervals(meters);
    struct meter_thread *thread = arena_at(meters->arena, meters->shared.thread);
    note_kernel_name(thread);
    STORE(thread->end, arena_now(meters->arena));
    this_thread.meters = NULL;
    this_thread.ready = NOT_READY;
    STORE(meters->taken, false);
}

void threads_begin(void (*at_exit)(struct thread_meters *)) {
    end_intervals = at_exit;
    STORE(exit_key_exists, pthread_key_create(&exit_key, at_thread_exit) == 0);
}

// The code may be about to go, in a plugin that was linked with libtare.a.
void threads_end(void) {
    if (SWAP_IF(exit_key_exists, &(bool){true}, false))
        pthread_key_delete(exit_key);
}

static void clear_cell(struct thread_meters *meters, struct meter_cell *cell) {
    STORE(cell->count, 0);
    STORE(cell->total, 0);
    STORE(cell->most, 0);
    STORE(cell->not_least, 0);
    cpu_store(&cell->cpu, (struct cpu_time){0});
    const uint64_t *pages = arena_at(meters->arena, cell->pages);
    for (size_t page = 0; cell->pages && page < METER_PAGES; page++)
        for (size_t i = 0; pages[page] && i < METER_PAGE_SIZE; i++)
            STORE(((uint64_t *)arena_at(meters->arena, pages[page]))[i], 0);
}

static void clear_group(struct thread_meters *meters, enum meter_group group, uint64_t at) {
    memset(meters->recent, 0, sizeof meters->recent);
    for (uint32_t offset = meters->shared.latest_cell; offset;) {
        struct meter_cell *cell = arena_at(meters->arena, offset);
        if (group_of(cell_kind(cell->key)) == group)
            clear_cell(meters, cell);
        offset = cell->earlier;
    }
    for (uint32_t level = 1; level <= meters->shared.depth; level++) {
        const struct meter_cell *cell = arena_at(meters->arena, meters->frames[level].cell);
        if (group_of(cell_kind(cell->key)) == group)
            frame_clip(&meters->frames[level], &meters->arena->header.cleared[group]);
    }
    if (group == GROUP_STATES)
        cell_raise(&meters->shared.state_start, at);
    if (group == GROUP_TIMELINE)
        STORE(meters->shared.spans, 0);
    STORE(meters->shared.cleared_at[group], at);
}

static void catch_up(struct thread_meters *meters) {
    const struct meter_header *header = &meters->arena->header;
    uint64_t switch_word = LOAD(header->switch_word);
    meters->switch_word = switch_is_on(switch_word) ? switch_word : NOT_READY;
    meters->lag = switch_word >> 1;
    for (enum meter_group group = 0; group < METER_GROUPS; group++) {
        uint64_t at = LOAD(header->cleared[group].at);
        if (at > meters->shared.cleared_at[group])
            clear_group(meters, group, at);
    }
}

// A handler runs well below the meter that it interrupts, or on a stack of its own. If a meter is
// in progress and we are in neither place, a handler has jumped out of that meter.
static bool interrupts_a_meter(void) {
    stack_t other;
    return thread_held_at() &&
           ((uintptr_t)__builtin_dwarf_cfa() + SIGNAL_FRAME_SIZE < thread_held_at() ||
            (sigaltstack(NULL, &other) == 0 && other.ss_flags & SS_ONSTACK));
}

struct thread_meters *thread_enter(void) {
    if (thread_is_ready()) {
        thread_hold();
        return this_thread.meters;
    }
    struct meter_arena *arena = arena_if_open();
    if (!arena)
        return NULL;
    if (interrupts_a_meter()) {
        arena_fault(arena, FAULT_INTERRUPTED);
        return NULL;
    }
    thread_hold();
    int saved = errno;
    struct thread_meters *meters = this_thread.meters ? this_thread.meters : join(arena);
    errno = saved;
    if (meters)
        catch_up(meters);
    else
        this_thread.ready = NOT_READY;
    return meters;
}

static bool grow_slots(struct thread_meters *meters) {
    struct slot *old = meters->slots;
    uint64_t count = meters->slot_mask + 1;
    struct slot *slots = allocate(meters->arena, 2 * sizeof *slots * count);
    if (!slots)
        return false;
    meters->slots = slots;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    meters->slot_mask = 2 * count - 1;
    for (uint64_t i = 0; i < count; i++)
        if (old[i].key)
            *thread_slot(meters, old[i].key) = old[i];
    return true;
}

static struct meter_cell *new_cell(struct thread_meters *meters, uint32_t kind) {
    if (kind < SPAN_STATE && FETCH_ADD(meters->arena->header.scopes, 1) >= MOST_SCOPES)
        return NULL;
    if (2 * meters->cells > meters->slot_mask && !grow_slots(meters))
        return NULL;
    return allocate(meters->arena, sizeof(struct meter_cell));
}

uint32_t thread_cell(struct thread_meters *meters, uint32_t kind, tare_id name, uint32_t owner) {
    uint32_t offset = (uint32_t)thread_known_cell(meters, kind, name, owner);
    if (offset || !name_is_valid(name))
        return offset;
    struct meter_cell *cell = new_cell(meters, kind);
    if (!cell) {
        arena_fault(meters->arena, FAULT_FULL);
        return 0;
    }
    offset = arena_offset(meters->arena, cell);
    cell->key = cell_key(kind, name, owner);
    cell->earlier = meters->shared.latest_cell;
    STORE(meters->shared.latest_cell, offset);
    meters->cells++;
    *thread_slot(meters, cell->key) = (struct slot){cell->key, offset};
    return offset;
}

uint64_t *thread_bucket(struct thread_meters *meters, struct meter_cell *cell, uint64_t value) {
    struct meter_arena *arena = meters->arena;
    if (!cell->pages)
        STORE(cell->pages, arena_allocate(arena, METER_PAGES * sizeof(uint64_t)));
    if (cell->pages && !thread_known_bucket(meters, cell, value))
        STORE(((uint64_t *)arena_at(arena, cell->pages))[histogram_bucket(value) / METER_PAGE_SIZE],
              arena_allocate(arena, METER_PAGE_SIZE * sizeof(uint64_t)));
    uint64_t *bucket = thread_known_bucket(meters, cell, value);
    return bucket ? bucket : full(arena);
}
