#include "library/thread_meters.h"

#include "library/names.h"
#include "library/spans.h"
#include "library/states.h"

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
    LANES_OF_ONE_RING_SIZE = 32, // after each so many lanes, new rings are half the size
    SIGNAL_FRAME_SIZE = 512,     // at least
};

_Static_assert(offsetof(struct thread_meters, frames) ==
                   offsetof(struct thread_meters, shared) + sizeof(struct meter_lane),
               "readers look for the frames here");

__thread struct this_thread this_thread = {.ready = NOT_READY};

static pthread_key_t exit_key;
static bool exit_key_exists;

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

static struct thread_meters *lane_at(struct meter_arena *arena, uint32_t offset) {
    return arena_at(arena, offset - offsetof(struct thread_meters, shared));
}

static struct thread_meters *new_lane(struct meter_arena *arena, uint32_t others) {
    uint32_t halvings = (uint32_t)smaller(others / LANES_OF_ONE_RING_SIZE, 31);
    uint32_t ring_size = (uint32_t)larger((uint32_t)METER_RING_SIZE >> halvings, LEAST_RING_SIZE);
    struct thread_meters *lane = allocate(arena, sizeof *lane);
    struct slot *slots = lane ? allocate(arena, FIRST_SLOTS * sizeof *slots) : NULL;
    struct meter_span *ring = slots ? allocate(arena, ring_size * sizeof *ring) : NULL;
    if (!ring)
        return NULL;
    lane->arena = arena;
    lane->slots = slots;
    lane->slot_mask = FIRST_SLOTS - 1;
    lane->ring = ring;
    lane->ring_mask = ring_size - 1;
    lane->taken = true;
    lane->shared.ring = arena_offset(arena, ring);
    lane->shared.ring_size = ring_size;
    push(&arena->header.latest_lane, &lane->shared.earlier, arena_offset(arena, &lane->shared));
    return lane;
}

static struct thread_meters *take_lane(struct meter_arena *arena) {
    uint32_t others = 0;
    for (uint32_t at = LOAD(arena->header.latest_lane); at; others++) {
        struct thread_meters *lane = lane_at(arena, at);
        if (!LOAD(lane->taken) && SWAP_IF(lane->taken, &(bool){false}, true))
            return lane;
        at = lane->shared.earlier;
    }
    return new_lane(arena, others);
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

static uint32_t own_record(struct thread_meters *lane) {
    if (!this_thread.record && FETCH_ADD(lane->arena->header.threads, 1) < MOST_THREADS)
        this_thread.record = new_record(lane->arena, (uint32_t)syscall(SYS_gettid));
    if (this_thread.record)
        return this_thread.record;
    if (!lane->later_threads)
        lane->later_threads = new_record(lane->arena, 0);
    return lane->later_threads;
}

static struct thread_meters *join(struct meter_arena *arena) {
    struct thread_meters *lane = take_lane(arena);
    uint32_t record = lane ? own_record(lane) : 0;
    if (!record) {
        if (lane)
            STORE(lane->taken, false);
        return full(arena);
    }
    STORE(lane->shared.thread, record);
    this_thread.lane = lane;
    if (LOAD(exit_key_exists))
        pthread_setspecific(exit_key, lane);
    return lane;
}

// It waits one round, so that the program's own thread destructors still see the thread's state.
static void at_thread_exit(void *value) {
    if (!this_thread.ending) {
        this_thread.ending = true;
        pthread_setspecific(exit_key, value);
        return;
    }
    this_thread.ready = NOT_READY;
    struct thread_meters *lane = this_thread.lane ? lane_enter() : NULL;
    if (!lane)
        return;
    spans_end_all(lane);
    states_end(lane);
    struct meter_thread *thread = arena_at(lane->arena, lane->shared.thread);
    note_kernel_name(thread);
    STORE(thread->end, arena_now(lane->arena));
    this_thread.lane = NULL;
    this_thread.ready = NOT_READY;
    STORE(lane->taken, false);
}

void lanes_begin(void) {
    STORE(exit_key_exists, pthread_key_create(&exit_key, at_thread_exit) == 0);
}

// The code may be about to go, in a plugin that was linked with libtare.a.
void lanes_end(void) {
    if (SWAP_IF(exit_key_exists, &(bool){true}, false))
        pthread_key_delete(exit_key);
}

static void clear_cell(struct thread_meters *lane, struct meter_cell *cell) {
    STORE(cell->count, 0);
    STORE(cell->total, 0);
    STORE(cell->most, 0);
    STORE(cell->not_least, 0);
    cpu_store(&cell->cpu, (struct cpu_time){0});
    const uint64_t *pages = arena_at(lane->arena, cell->pages);
    for (size_t page = 0; cell->pages && page < METER_PAGES; page++)
        for (size_t i = 0; pages[page] && i < METER_PAGE_SIZE; i++)
            STORE(((uint64_t *)arena_at(lane->arena, pages[page]))[i], 0);
}

static void clear_group(struct thread_meters *lane, enum meter_group group, uint64_t at) {
    memset(lane->recent, 0, sizeof lane->recent);
    for (uint32_t offset = lane->shared.latest_cell; offset;) {
        struct meter_cell *cell = arena_at(lane->arena, offset);
        if (group_of(cell_kind(cell->key)) == group)
            clear_cell(lane, cell);
        offset = cell->earlier;
    }
    for (uint32_t level = 1; level <= lane->shared.depth; level++) {
        const struct meter_cell *cell = arena_at(lane->arena, lane->frames[level].cell);
        if (group_of(cell_kind(cell->key)) == group)
            frame_clip(&lane->frames[level], &lane->arena->header.cleared[group]);
    }
    if (group == GROUP_STATES)
        cell_raise(&lane->shared.state_start, at);
    if (group == GROUP_TIMELINE)
        STORE(lane->shared.spans, 0);
    STORE(lane->shared.cleared_at[group], at);
}

static void catch_up(struct thread_meters *lane) {
    const struct meter_header *header = &lane->arena->header;
    uint64_t gate = LOAD(header->gate);
    lane->gate = gate_is_open(gate) ? gate : NOT_READY;
    lane->lag = gate >> 1;
    for (enum meter_group group = 0; group < METER_GROUPS; group++) {
        uint64_t at = LOAD(header->cleared[group].at);
        if (at > lane->shared.cleared_at[group])
            clear_group(lane, group, at);
    }
}

// A handler runs well below the meter that it interrupts, or on a stack of its own. If the lane is
// held and we are in neither place, a handler has jumped out of that meter.
static bool interrupts_a_meter(void) {
    stack_t other;
    return lane_held_at() &&
           ((uintptr_t)__builtin_dwarf_cfa() + SIGNAL_FRAME_SIZE < lane_held_at() ||
            (sigaltstack(NULL, &other) == 0 && other.ss_flags & SS_ONSTACK));
}

struct thread_meters *lane_enter(void) {
    if (lane_is_ready()) {
        lane_hold();
        return this_thread.lane;
    }
    struct meter_arena *arena = session_arena();
    if (!arena)
        return NULL;
    if (interrupts_a_meter()) {
        arena_fault(arena, FAULT_INTERRUPTED);
        return NULL;
    }
    lane_hold();
    int saved = errno;
    struct thread_meters *lane = this_thread.lane ? this_thread.lane : join(arena);
    errno = saved;
    if (lane)
        catch_up(lane);
    else
        this_thread.ready = NOT_READY;
    return lane;
}

static bool grow_slots(struct thread_meters *lane) {
    struct slot *old = lane->slots;
    uint64_t count = lane->slot_mask + 1;
    struct slot *slots = allocate(lane->arena, 2 * sizeof *slots * count);
    if (!slots)
        return false;
    lane->slots = slots;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->slot_mask = 2 * count - 1;
    for (uint64_t i = 0; i < count; i++)
        if (old[i].key)
            *lane_slot(lane, old[i].key) = old[i];
    return true;
}

static struct meter_cell *new_cell(struct thread_meters *lane, uint32_t kind) {
    if (kind < SPAN_STATE && FETCH_ADD(lane->arena->header.scopes, 1) >= MOST_SCOPES)
        return NULL;
    if (2 * lane->cells > lane->slot_mask && !grow_slots(lane))
        return NULL;
    return allocate(lane->arena, sizeof(struct meter_cell));
}

uint32_t lane_cell(struct thread_meters *lane, uint32_t kind, tare_id name, uint32_t owner) {
    uint32_t offset = (uint32_t)lane_known_cell(lane, kind, name, owner);
    if (offset || !name_is_valid(name))
        return offset;
    struct meter_cell *cell = new_cell(lane, kind);
    if (!cell) {
        arena_fault(lane->arena, FAULT_FULL);
        return 0;
    }
    offset = arena_offset(lane->arena, cell);
    cell->key = cell_key(kind, name, owner);
    cell->earlier = lane->shared.latest_cell;
    STORE(lane->shared.latest_cell, offset);
    lane->cells++;
    *lane_slot(lane, cell->key) = (struct slot){cell->key, offset};
    return offset;
}

uint64_t *lane_bucket(struct thread_meters *lane, struct meter_cell *cell, uint64_t value) {
    struct meter_arena *arena = lane->arena;
    if (!cell->pages)
        STORE(cell->pages, arena_allocate(arena, METER_PAGES * sizeof(uint64_t)));
    if (cell->pages && !lane_known_bucket(lane, cell, value))
        STORE(((uint64_t *)arena_at(arena, cell->pages))[histogram_bucket(value) / METER_PAGE_SIZE],
              arena_allocate(arena, METER_PAGE_SIZE * sizeof(uint64_t)));
    uint64_t *bucket = lane_known_bucket(lane, cell, value);
    return bucket ? bucket : full(arena);
}

void tare_thread(const char *type, int64_t id) {
    tare_id name = tare_name(type);
    struct thread_meters *lane = lane_enter();
    if (!lane)
        return;
    struct meter_thread *thread = arena_at(lane->arena, lane->shared.thread);
    if (thread->tid) {
        STORE(thread->id, id);
        STORE(thread->type, name);
    }
    lane_leave(lane);
}
