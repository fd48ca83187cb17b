#include "runtime/thread.h"

#include "base/now.h"
#include "runtime/environment.h"
#include "runtime/modules.h"
#include "runtime/shadow/bounds.h"
#include "runtime/shadow/callers.h"
#include "runtime/shadow/region.h"
#include "runtime/timing.h"
#include "runtime/tree/tree.h"

#include <linux/futex.h>
#include <linux/prctl.h>
#include <time.h>
#include <unistd.h>

// Stubs write here for a thread that has no record.
static struct arena_thread no_thread;

__thread struct local local = {
    .thread = &no_thread, .timed_sp = UINTPTR_MAX, .timing = TIMING_START};

void announce_change(void) {
    FETCH_ADD(runtime.arena->changes, 1);
}

static void forget_thread(void) {
    region_leave();
    timing_forget();
    STORE(local.thread, &no_thread);
}

static uint32_t claim_thread(void) {
    struct arena *arena = runtime.arena;
    uint32_t spare = thread_owner(runtime.process, THREAD_SPARE);
    uint32_t claimed = thread_owner(runtime.process, THREAD_CLAIMED);
    for (uint32_t i = 1; i < LOAD(arena->thread_pool.used) && i < ARENA_THREADS; i++)
        if (LOAD(arena->thread_owners[i]) == spare &&
            COMPARE_AND_SWAP(arena->thread_owners[i], spare, claimed))
            return i;
    uint32_t fresh = pool_claim(&arena->thread_pool, arena->thread_owners, ARENA_THREADS, claimed);
    if (fresh)
        memset(&arena->threads[fresh], 0, sizeof *arena->threads);
    return fresh;
}

static void set_stage(const struct arena_thread *thread, enum thread_stage stage) {
    STORE(runtime.arena->thread_owners[thread - runtime.arena->threads],
          thread_owner(runtime.process, stage));
    announce_change();
}

static bool begin_thread(uint32_t tid) {
    uint32_t number = runtime.process ? claim_thread() : 0;
    if (!number)
        return false;
    struct arena_thread *thread = &runtime.arena->threads[number];
    thread->tid = tid;
    thread->no_counter = runtime.no_counter;
    thread->start_ticks = thread->last_ticks = read_counter();
    thread->planning_ticks = thread->end_cpu_ns = 0;
    thread->end_ticks = thread->runtime_ticks = thread->clock_reads = thread->inside = 0;
    memset(thread->slowest, 0, sizeof thread->slowest);
    local.thread = thread;
    local.generation = runtime.generation;
    struct arena_node *root = thread->root ? &process_nodes[thread->root] : tree_plant();
    thread->root = root ? number_of(root) : 0;
    thread->current = root ? reference_to(root).word : 0;
    bool begun = root && region_enter(number);
    if (!local.stack.start)
        bounds_find(tid == runtime.first_tid);
    set_stage(thread, begun ? THREAD_RUNNING : THREAD_SPARE);
    if (!begun)
        forget_thread();
    return begun;
}

// A sandbox may forbid gettid, so libc's copy is read where its place is known.
static uint32_t own_tid(void) {
    if (runtime.tid_offset)
        return *(const uint32_t *)((const char *)__builtin_thread_pointer() + runtime.tid_offset);
    return (uint32_t)SYSTEM_CALL(SYS_gettid);
}

uint32_t process_claim(void) {
    struct arena *arena = runtime.arena;
    if (runtime.pid && LOAD(arena->childless))
        return 0;
    uint32_t process = pool_claim(&arena->process_pool, arena->process_owners, ARENA_PROCESSES, 1);
    if (process)
        arena->processes[process] = (struct arena_process){.forked_from = runtime.pid,
                                                           .image = runtime.image,
                                                           .address = (uintptr_t)arena,
                                                           .start_ticks = read_counter()};
    return process;
}

// Yama lets only an ancestor trace us, and the recorder must if it is to take the probes out. In
// another pid namespace its number would mean somebody else.
static void admit_recorder(void) {
    if (SYSTEM_CALL(SYS_getpid) == visible_pid() &&
        SYSTEM_CALL(SYS_access, runtime.arena_path, F_OK) == 0)
        SYSTEM_CALL(SYS_prctl, PR_SET_PTRACER, LOAD(runtime.arena->recorder) & FUTEX_TID_MASK);
}

void process_begin(uint32_t process, uint32_t pid) {
    forget_thread();
    local.shared = false;
    runtime.process = process;
    runtime.pid = pid;
    if (process) {
        COMPARE_AND_SWAP(this_process()->pid, 0, pid);
        announce_change();
        begin_thread((uint32_t)SYSTEM_CALL(SYS_gettid));
    }
    if (LOAD(runtime.arena->childless))
        modules_restore();
    else if (runtime.settings.boot || runtime.settings.admits_recorder)
        admit_recorder();
}

void process_begin_forked(uint32_t process) {
    regions_inherit();
    // A parent outside the child's pid namespace reads as 0.
    runtime.nested |= SYSTEM_CALL(SYS_getppid) == 0;
    if (!runtime.nested) {
        process_begin(process, (uint32_t)SYSTEM_CALL(SYS_getpid));
    } else if (SYSTEM_CALL(SYS_access, runtime.arena_path, F_OK) == 0) {
        process_begin(process, visible_pid());
    } else { // the recorder could not tell when it ends
        FETCH_OR(this_process()->troubles, TROUBLE_NO_ACCESS);
        process_begin(0, runtime.pid);
        modules_restore();
    }
}

bool thread_ready(void) {
    if (!regions_are_ours())
        process_begin_forked(process_claim());
    return local.region || begin_thread(own_tid());
}

void thread_find_position(void) {
    if (thread_ready())
        move_to(caller_node(frame_of_own_caller()));
}

void thread_rejoin(void) {
    if (local.generation != runtime.generation || !local.region)
        forget_thread();
    bounds_find_signal_stack();
    thread_find_position();
}

void thread_finish(void) {
    struct arena_thread *thread = local.thread;
    struct timespec used = {0};
    if (may_make_unusual_calls()) // the kernel forgets it before the recorder can ask
        SYSTEM_CALL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    thread->end_cpu_ns = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
    thread->end_ticks = read_counter();
    forget_thread();
    set_stage(thread, THREAD_FINISHED);
}
