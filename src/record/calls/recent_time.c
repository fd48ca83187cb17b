#include "record/calls/recent_time.h"

#include "base/compare.h"
#include "protocol/calls.h"
#include "record/recorder.h"

#include <sys/param.h>

enum { LEAST_SIFTED = 1024, MOST_CALLS = CALL_LEVELS + SLOWEST_CALLS };

static struct recent_time {
    stretches_t stretches;
    size_t kept; // by the last sifting
} threads[ARENA_THREADS];

// The calls that may yet be among the slowest, and all their starts and ends in order.
struct candidates {
    uint64_t starts[MOST_CALLS], ends[MOST_CALLS], bounds[2 * MOST_CALLS];
    size_t count;
};

// A running thread is seen at one instant, which ends the stretch and decides whose it is.
uint64_t stretch_within(const struct stretch *stretch, uint64_t start_ns, uint64_t end_ns) {
    if (stretch->state <= OS_RUNNABLE && stretch->end_ns > end_ns)
        return 0;
    uint64_t overlap = excess(MIN(stretch->end_ns, end_ns), MAX(stretch->start_ns, start_ns));
    return overlap ? scale(stretch->ns, overlap, stretch->end_ns - stretch->start_ns) : 0;
}

static void add_candidate(struct candidates *calls, const struct clock *clock, uint64_t start,
                          uint64_t end) {
    if (!start)
        return;
    size_t i = calls->count++;
    calls->bounds[2 * i] = calls->starts[i] = clock->ns + clock_since_start(clock, start);
    calls->bounds[2 * i + 1] = calls->ends[i] =
        end ? clock->ns + clock_since_start(clock, end) : UINT64_MAX;
}

static int earliest_first(const void *left, const void *right) {
    return descending(*(const uint64_t *)right, *(const uint64_t *)left);
}

// A call stays open until it has its place among the slowest, so this order misses none.
static struct candidates candidates_of(const struct recorder *recorder, uint32_t slot) {
    const struct call_thread *shared =
        &call_tables(recorder->arena, &recorder->settings)->threads[slot];
    struct candidates calls = {0};
    struct clock clock = recorder->clock;
    clock_update(&clock);
    for (size_t i = 0; i < CALL_LEVELS; i++)
        add_candidate(&calls, &clock, LOAD(shared->open[i].start), 0);
    for (size_t i = 0; i < SLOWEST_CALLS; i++)
        add_candidate(&calls, &clock, LOAD(shared->details[i].start), LOAD(shared->details[i].end));
    qsort(calls.bounds, 2 * calls.count, sizeof *calls.bounds, earliest_first);
    return calls;
}

static bool is_in_a_call(const struct candidates *calls, uint64_t start_ns, uint64_t end_ns) {
    for (size_t i = 0; i < calls->count; i++)
        if (calls->starts[i] <= start_ns && end_ns <= calls->ends[i])
            return true;
    return false;
}

// Between two bounds, the time of each position and state becomes one stretch.
static void sift(struct recent_time *recent, const struct candidates *calls) {
    struct recent_time sifted = {0};
    struct map index = {0};
    for (size_t i = 1; i < 2 * calls->count; i++) {
        uint64_t start = calls->bounds[i - 1], end = calls->bounds[i];
        if (!is_in_a_call(calls, start, end))
            continue;
        VEC_EACH (stretch, recent->stretches) {
            uint64_t ns = stretch_within(stretch, start, end);
            if (!ns)
                continue;
            struct stretch *sum = ROW_AT(map_at(&index, 2ULL * stretch->node + stretch->by_position,
                                                i * OS_STATES + stretch->state),
                                         sifted.stretches,
                                         (struct stretch){stretch->node, stretch->state, UINT64_MAX,
                                                          0, 0, stretch->by_position});
            sum->start_ns = MIN(sum->start_ns, MAX(stretch->start_ns, start));
            sum->end_ns = MAX(sum->end_ns, MIN(stretch->end_ns, end));
            sum->ns += ns;
        }
    }
    map_free(&index);
    VEC_FREE(recent->stretches);
    sifted.kept = sifted.stretches.count;
    *recent = sifted;
}

void recent_time_add(const struct recorder *recorder, uint32_t slot, struct stretch stretch) {
    struct recent_time *recent = &threads[slot];
    if (!slot || !recorder->options.timed.count)
        return;
    if (recent->stretches.count >= 2 * recent->kept + LEAST_SIFTED) {
        struct candidates calls = candidates_of(recorder, slot);
        sift(recent, &calls);
    }
    VEC_PUSH(recent->stretches, stretch);
}

stretches_t recent_time_of(uint32_t slot) {
    return threads[slot].stretches;
}

void recent_time_clear(uint32_t slot) {
    VEC_FREE(threads[slot].stretches);
    threads[slot].kept = 0;
}
