#include "runtime/timing.h"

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

uint32_t runtime_enter(struct arena_node *running) {
    struct arena_thread *thread = local.thread;
    uint32_t outer = (uint32_t)thread->in_runtime;
    STORE(thread->in_runtime, 1);
    if (reads_clock())
        running->ticks += advance(thread);
    return outer;
}

void runtime_leave(uint32_t outer) {
    struct arena_thread *thread = local.thread;
    if (reads_clock())
        thread->runtime_ticks += advance(thread);
    STORE(thread->in_runtime, outer);
}

static struct arena_timing *timing(void) {
    return arena_timing(runtime.arena, &runtime.settings);
}

static uint64_t cost(void) {
    return thread_cost(local.thread, &runtime.settings);
}

static struct timed_start *start_of(const struct frame *frame) {
    return &timing()->starts[frame - &runtime.arena->segments->spill];
}

void timing_start(struct frame *frame, uint32_t word) {
    timing_stop(frame);
    *start_of(frame) =
        (struct timed_start){local.thread->last_ticks, cost(), number_of(frame->node), word};
    STORE(frame->sp, frame->sp - 1);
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

static void keep_if_slow(const struct timed_call *call) {
    struct timed_call *slowest = local.thread->slowest, *least = slowest;
    for (int i = 1; i < SLOWEST_CALLS; i++)
        if (slowest[i].ticks < least->ticks)
            least = &slowest[i];
    if (call->ticks > least->ticks)
        *least = *call;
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

void timing_stop(struct frame *frame) {
    if (!runtime.settings.timed || frame->sp % 2 == 0 || frame->sp == FRAME_IN_EXIT)
        return;
    frame->sp += frame->sp < 0 ? -1 : 1;
    const struct timed_start *start = start_of(frame);
    if (start->word & PROBE_BOOT) {
        add_step(start);
        return;
    }
    if (LOAD(runtime.arena->stopped))
        return;
    uint64_t ticks = local.thread->last_ticks - start->ticks, spent = cost() - start->cost;
    ticks -= spent < ticks ? spent : ticks;
    add_latency(start->word & PROBE_FUNCTION, ticks);
    keep_if_slow(&(struct timed_call){start->node, start->ticks, ticks});
}
