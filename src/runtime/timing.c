#include "runtime/timing.h"

#include "runtime/calls/calls.h"
#include "runtime/shadow/bounds.h"
#include "runtime/shadow/region.h"

static bool reads_clock(void) {
    return runtime.settings.ticks || runtime.settings.timed;
}

// A counter that has stepped back charges nothing until it has caught up.
static uint64_t advance(struct arena_thread *thread) {
    int64_t elapsed = (int64_t)(read_counter() - thread->last_ticks);
    if (elapsed < 0)
        return 0;
    thread->last_ticks += (uint64_t)elapsed;
    return (uint64_t)elapsed;
}

struct arena_node *current_node(void) {
    return node_at((reference_t){.word = local.thread->current});
}

void move_to(const struct arena_node *node) {
    STORE(local.thread->current, reference_to(node).word);
}

enum inside runtime_enter(void) {
    struct arena_thread *thread = local.thread;
    enum inside outer = (enum inside)thread->inside;
    STORE(thread->inside, INSIDE_RUNTIME);
    if (reads_clock())
        current_node()->ticks += advance(thread);
    return outer;
}

void runtime_leave(enum inside outer) {
    struct arena_thread *thread = local.thread;
    if (reads_clock())
        thread->runtime_ticks += advance(thread);
    STORE(thread->inside, outer);
}

static struct arena_timing *timing(void) {
    return arena_timing(runtime.arena, &runtime.settings);
}

static uint64_t cost(void) {
    return thread_cost(local.thread, &runtime.settings);
}

static void watch_innermost(void) {
    local.timed_sp = local.timing.top->sp;
}

void timing_forget(void) {
    STORE(local.timing.ring, NULL);
    STORE(local.timed_sp, (uintptr_t)TIMED_NONE_KNOWN);
    STORE(local.timing.top, NULL);
}

static struct timed_start *innermost(void) {
    if (!local.timing.top) {
        struct timed_start *calls = open_calls_of(local.table, &runtime.settings);
        calls->sp = (uintptr_t)TIMED_NONE_KNOWN;
        local.timing.last = &calls[MOST_OPEN_CALLS - 1];
        STORE(local.timing.top, calls);
    }
    return local.timing.top;
}

// A trace alone takes nothing out of its times, so the runtime's own work is not timed for it.
static uint64_t time_now(void) {
    return reads_clock() ? local.thread->last_ticks : read_counter();
}

static struct timed_start *open_call(uintptr_t sp, uint32_t node, uint32_t word) {
    if (innermost() == local.timing.last) {
        FETCH_ADD(runtime.arena->lost_events, 1);
        return NULL;
    }
    struct timed_start *start = local.timing.top + 1;
    start->sp = sp;
    STORE(local.timing.top, start);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *start = (struct timed_start){sp, time_now(), {word ? cost() : 0}, 0, word};
    STORE(start->node, node);
    watch_innermost();
    return start;
}

static void raise_to(uint64_t *place, uint64_t value) {
    for (uint64_t old; (old = LOAD(*place)) < value;)
        COMPARE_AND_SWAP(*place, old, value);
}

static struct arena_latency *latency_of(uint32_t function) {
    for (uint32_t i = 0; i < ARENA_TIMED; i++) {
        uint32_t entry = (function + i) % ARENA_TIMED, *owner = &timing()->latency_owners[entry];
        if (!LOAD(*owner))
            COMPARE_AND_SWAP(*owner, 0, function);
        if (LOAD(*owner) == function)
            return &timing()->latencies[entry];
    }
    return NULL;
}

static void add_latency(uint32_t function, uint64_t ticks) {
    struct arena_latency *latency = latency_of(function);
    if (!latency) {
        FETCH_ADD(runtime.arena->lost_events, 1);
        return;
    }
    uint64_t ns = (uint64_t)((unsigned __int128)ticks * runtime.settings.ns_per_tick >> 32);
    raise_to(&latency->max, ns);
    raise_to(&latency->inverted_min, ~ns);
    FETCH_ADD(latency->sum, ns);
    FETCH_ADD(latency->buckets[histogram_bucket(ns)], 1);
}

// Returns its place among the slowest, or -1.
static int keep_if_slow(const struct timed_call *call) {
    struct timed_call *slowest = local.thread->slowest, *least = slowest;
    for (int i = 1; i < SLOWEST_CALLS; i++)
        if (slowest[i].ticks < least->ticks)
            least = &slowest[i];
    if (call->ticks <= least->ticks)
        return -1;
    *least = *call;
    return (int)(least - slowest);
}

static void add_step(const struct timed_start *start) {
    uint32_t number = FETCH_ADD(runtime.arena->step_count, 1);
    if (number >= ARENA_STEPS)
        return;
    timing()->steps[number] = (struct boot_step){start->word & PROBE_FUNCTION,
                                                 runtime.image,
                                                 local.thread->tid,
                                                 start->ticks,
                                                 local.thread->last_ticks,
                                                 start->cost,
                                                 cost()};
}

static int measure(const struct timed_start *start) {
    uint64_t ticks = local.thread->last_ticks - start->ticks, spent = cost() - start->cost;
    ticks = spent < ticks ? ticks - spent : 1; // the cost is an estimate, and must not lose a call
    add_latency(start->word & PROBE_FUNCTION, ticks);
    return keep_if_slow(&(struct timed_call){start->node, start->ticks, ticks});
}

static void stop(const struct timed_start *start) {
    if (start->word & PROBE_BOOT) {
        add_step(start);
        return;
    }
    bool recording = !LOAD(runtime.arena->stopped);
    if (runtime.settings.tracing && recording && !runtime.no_counter)
        calls_trace(start->node, start->ticks,
                    !start->word && start->jumped ? start->jumped : time_now());
    if (!calls_are_measured(start->word & PROBE_FUNCTION))
        return;
    int place = recording ? measure(start) : -1;
    if (runtime.settings.call_details)
        calls_leave(start->node, start->ticks, place);
}

static void stop_innermost(void) {
    struct timed_start start = *local.timing.top;
    struct timed_start *outer = local.timing.top - 1;
    if (outer->sp == start.sp && !outer->word && !start.word)
        outer->jumped = start.jumped;
    STORE(local.timing.top->node, 0);
    STORE(local.timing.top, outer);
    stop(&start);
}

// Stacks have no order, so a switch to a higher one looks like the end of the calls on this.
static bool may_have_switched(uintptr_t call_sp, uintptr_t sp) {
    return sp > call_sp + sizeof sp && !(is_on_own_stack(call_sp) && is_on_own_stack(sp));
}

void timing_stop_below(uintptr_t sp) {
    for (; innermost()->sp < sp; stop_innermost())
        if (runtime.settings.call_details && may_have_switched(innermost()->sp, sp))
            STORE(call_tables(runtime.arena, &runtime.settings)->ended_at_switch, true);
    watch_innermost();
}

bool timing_ends_at_jump(void) {
    struct call_tables *tables = call_tables(runtime.arena, &runtime.settings);
    if (!runtime.settings.call_details || !LOAD(tables->lacks_exits))
        return false;
    if (innermost()->word)
        STORE(tables->ended_at_jump, true);
    return true;
}

// Ends the calls that this entry shows to be over. One timed function that jumps to another is.
static void make_way(uintptr_t sp, const struct arena_node *node, bool timed) {
    timing_stop_below(node->parent & ARENA_TAIL ? sp : sp + 1);
    for (struct timed_start *top; (top = local.timing.top)->sp == sp; stop_innermost()) {
        if (!top->word)
            top->jumped = 0;
        if (top->word ? !timed : top[-1].sp != sp)
            break;
    }
    watch_innermost();
}

static void start_trace(uintptr_t sp, const struct arena_node *node) {
    make_way(sp, node, false);
    if (calls_are_traced(number_of(node)) && calls_find_ring())
        open_call(sp, number_of(node), 0);
}

void timing_start(const struct saved *saved, const struct arena_node *node) {
    uintptr_t sp = (uintptr_t)saved->stack;
    uint32_t word = (uint32_t)saved->word;
    if (!(word & PROBE_BOOT) && !calls_are_measured(word & PROBE_FUNCTION)) {
        start_trace(sp, node);
        return;
    }
    make_way(sp, node, true);
    const struct timed_start *start = open_call(sp, number_of(node), word);
    if (start && runtime.settings.call_details && !(word & PROBE_BOOT))
        calls_enter(start->node, start->ticks, saved);
}

void on_traced_entry(struct saved *saved) {
    if (!local.region)
        return;
    const struct arena_node *node = node_at((reference_t){.word = saved->word});
    enum inside outer = runtime_enter();
    start_trace((uintptr_t)saved->stack, node);
    if (local.timed_sp == (uintptr_t)TIMED_NONE_KNOWN && calls_are_outside_trace(number_of(node)))
        local.timed_sp = (uintptr_t)TIMED_NONE;
    runtime_leave(outer);
}
