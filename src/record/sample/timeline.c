#include "record/sample/timeline.h"

#include <stdbool.h>
#include <sys/param.h>

enum {
    FINEST_SPAN_BITS = 20, // about a millisecond
    MOST_SPANS = 4096,
    FEWEST_SPANS = 32, // however many owners there are
    MOST_SLICES = 1 << 15,
};

static uint64_t span_of(const struct timeline *timeline, uint64_t ns) {
    return ns >> (FINEST_SPAN_BITS + timeline->doublings);
}

static void merge(struct slice *into, struct slice slice) {
    into->start_ns = MIN(into->start_ns, slice.start_ns);
    into->end_ns = MAX(into->end_ns, slice.end_ns);
    into->samples += slice.samples;
    into->cpu_ns += slice.cpu_ns;
    into->waiting_ns += slice.waiting_ns;
}

// A long slice is kept apart from the short ones that begin in the same span.
static void place(struct timeline *timeline, struct slice slice) {
    bool is_long = span_of(timeline, slice.end_ns - slice.start_ns);
    uint32_t *index =
        map_at(&timeline->slice_of, slice.owner, span_of(timeline, slice.start_ns) * 2 + is_long);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(timeline->slices, slice);
    else
        merge(&timeline->slices.items[*index], slice);
    timeline->last = *index;
}

static void coarsen(struct timeline *timeline) {
    struct timeline coarser = {.doublings = timeline->doublings + 1};
    VEC_EACH (slice, timeline->slices)
        place(&coarser, *slice);
    timeline_clear(timeline);
    *timeline = coarser;
}

static bool is_all_waiting(const struct slice *slice) {
    return !slice->cpu_ns && slice->waiting_ns * 8 >= (slice->end_ns - slice->start_ns) * 7;
}

void timeline_add(struct timeline *timeline, struct slice slice) {
    struct slice *last = timeline->slices.count ? &timeline->slices.items[timeline->last] : NULL;
    if (last && last->owner == slice.owner && last->end_ns >= slice.start_ns &&
        last->start_ns <= slice.start_ns && is_all_waiting(last) && is_all_waiting(&slice)) {
        merge(last, slice); // one wait goes on
        return;
    }
    while (span_of(timeline, slice.end_ns) >
           (timeline->slices.count < MOST_SLICES ? MOST_SPANS : FEWEST_SPANS))
        coarsen(timeline);
    place(timeline, slice);
}

void timeline_clear(struct timeline *timeline) {
    VEC_FREE(timeline->slices);
    map_free(&timeline->slice_of);
    *timeline = (struct timeline){0};
}
