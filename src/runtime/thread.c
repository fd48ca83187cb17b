#include "runtime/thread.h"

#include "runtime/environment.h"
#include "runtime/index.h"
#include "runtime/modules.h"
#include "runtime/stack.h"
#include "runtime/tree.h"

#include <linux/futex.h>
#include <linux/prctl.h>
#include <unistd.h>

// A thread without a record points at these, which fail every check that a stub makes.
static struct frame no_frames[2] = {{FRAME_UNUSED, &nowhere}, {FRAME_UNUSED, &nowhere}};
static struct arena_thread no_thread;

__thread struct local local = {.top = no_frames, .thread = &no_thread};

void announce_change(void) {
    FETCH_ADD(runtime.arena->changes, 1);
}

static void forget_thread(void) {
    STORE(local.top, no_frames);
    local.set_aside = NULL;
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
    thread->end_ticks = thread->runtime_ticks = thread->clock_reads = thread->in_runtime = 0;
    memset(thread->slowest, 0, sizeof thread->slowest);
    local.thread = thread;
    local.generation = runtime.generation;
    struct arena_node *root = thread->root ? &process_nodes[thread->root] : tree_plant();
    thread->root = root ? number_of(root) : 0;
    bool begun = root && stack_begin(root);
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
    index_create();
    nowhere.row = nowhere.tail_row = index_empty_row();
    if (process) {
        COMPARE_AND_SWAP(this_process()->pid, 0, pid);
        announce_change();
        begin_thread((uint32_t)SYSTEM_CALL(SYS_gettid));
    }
    if (LOAD(runtime.arena->childless))
        modules_restore();
    else if (runtime.settings.boot)
        admit_recorder();
}

void process_begin_forked(uint32_t process) {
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
    if (!index_is_ours()) {
        bool unseen = !local.set_aside;
        process_begin_forked(process_claim());
        if (unseen)
            FETCH_OR(this_process()->troubles, TROUBLE_UNSEEN_FORK);
    }
    if (local.set_aside) {
        STORE(local.top, local.set_aside);
        local.set_aside = NULL;
    }
    return local.top != no_frames || begin_thread(own_tid());
}

bool thread_rejoin(void) {
    if (local.generation != runtime.generation)
        forget_thread();
    return thread_ready();
}

void thread_set_aside(void) {
    local.set_aside = local.top;
    STORE(local.top, no_frames);
}

void thread_finish(void) {
    struct arena_thread *thread = local.thread;
    thread->end_ticks = read_counter();
    forget_thread();
    set_stage(thread, THREAD_FINISHED);
}
