#include "profile/reshape/range.h"

#include "base/arithmetic.h"

#include <sys/param.h>

struct range {
    uint64_t from_ns, to_ns;
};

struct times {
    uint64_t samples, cpu_ns, waiting_ns;
};

#define KEEP_IF(row, vec, condition)                                                               \
    ({                                                                                             \
        size_t kept = 0;                                                                           \
        VEC_EACH (row, vec)                                                                        \
            if (condition)                                                                         \
                (vec).items[kept++] = *row;                                                        \
        (vec).count = kept;                                                                        \
    })

static bool overlaps(struct range range, uint64_t start_ns, uint64_t ns) {
    return start_ns < range.to_ns && (start_ns >= range.from_ns || range.from_ns - start_ns < ns);
}

// Returns the CPU time of the slices that an end of the range fell into.
static uint64_t clip_slices(struct profile *profile, struct range range) {
    uint64_t split_ns = 0;
    KEEP_IF(slice, profile->slices,
            overlaps(range, slice->start_ns, slice->end_ns - slice->start_ns));
    VEC_EACH (slice, profile->slices) {
        uint64_t whole = slice->end_ns - slice->start_ns;
        slice->start_ns = MAX(slice->start_ns, range.from_ns);
        slice->end_ns = MIN(slice->end_ns, range.to_ns);
        uint64_t part = slice->end_ns - slice->start_ns;
        if (part == whole)
            continue;
        slice->samples = scale(slice->samples, part, whole);
        slice->cpu_ns = scale(slice->cpu_ns, part, whole);
        slice->waiting_ns = scale(slice->waiting_ns, part, whole);
        split_ns += slice->cpu_ns;
    }
    return split_ns;
}

// Returns their time on a CPU.
static uint64_t recharge_nodes(struct profile *profile) {
    uint64_t cpu_ns = 0;
    bool elapsed = clock_includes_waiting(profile->clock);
    profile->samples = 0;
    VEC_EACH (node, profile->nodes)
        node->calls = node->self = node->overhead = node->waiting = node->samples = 0;
    VEC_EACH (slice, profile->slices) {
        struct node *node = &profile->nodes.items[slice->node];
        uint64_t waiting_ns = elapsed ? slice->waiting_ns : 0;
        node->self += slice->cpu_ns + waiting_ns;
        node->waiting += waiting_ns;
        node->samples += slice->samples;
        profile->samples += slice->samples;
        cpu_ns += slice->cpu_ns;
    }
    profile->ticks_per_second = 1000000000;
    profile->clock = elapsed ? PROFILE_SAMPLE : profile->clock;
    profile->uncounted = true;
    return cpu_ns;
}

// Slices do not say on which line a node was, so its lines keep their proportions.
static void scale_sample_rows(struct profile *profile) {
    struct times *wholes = zeroed(profile->nodes.count, sizeof *wholes);
    VEC_EACH (row, profile->sample_rows) {
        wholes[row->node].samples += row->samples;
        wholes[row->node].cpu_ns += row->cpu_ns;
        wholes[row->node].waiting_ns += row->waiting_ns;
    }
    VEC_EACH (row, profile->sample_rows) {
        const struct node *node = &profile->nodes.items[row->node];
        const struct times *whole = &wholes[row->node];
        row->samples = scale(row->samples, node->samples, whole->samples);
        row->cpu_ns = scale(row->cpu_ns, node->self - node->waiting, whole->cpu_ns);
        row->waiting_ns = scale(row->waiting_ns, node->waiting, whole->waiting_ns);
    }
    free(wholes);
}

// Likewise the causes of its waiting. The wait for a CPU is kept only for the whole run.
static void scale_waits(struct profile *profile) {
    KEEP_IF(wait, profile->waits, wait->state != OS_RUNNABLE);
    uint64_t *wholes = zeroed(profile->nodes.count, sizeof *wholes);
    VEC_EACH (wait, profile->waits)
        wholes[wait->node] += wait->ns;
    VEC_EACH (wait, profile->waits) {
        uint64_t whole = wholes[wait->node];
        wait->ns = scale(wait->ns, MIN(profile->nodes.items[wait->node].waiting, whole), whole);
    }
    free(wholes);
}

static void drop_other_events(struct profile *profile, struct range range) {
    KEEP_IF(call, profile->slowest, overlaps(range, call->start_ns, call->ns));
    KEEP_IF(call, profile->calls.trace, overlaps(range, call->start_ns, call->ns));
    KEEP_IF(phase, profile->boot, overlaps(range, phase->start_ns, phase->ns));
    KEEP_IF(span, profile->meters.timeline, overlaps(range, span->start_ns, span->ns));
}

bool cut_to_range(struct profile *profile, uint64_t from_ns, uint64_t to_ns, struct error *error) {
    if (!profile->slices.count)
        return fail(error, "--from and --to need samples by time, and %s",
                    profile->sources.count ? "a merged profile has none; give them to 'tare merge'"
                                           : "it has none; record it again with 'tare run'");
    uint64_t start_ns = UINT64_MAX, end_ns = profile->wall_ns;
    VEC_EACH (slice, profile->slices) {
        start_ns = MIN(start_ns, slice->start_ns);
        end_ns = MAX(end_ns, slice->end_ns);
    }
    if (to_ns <= start_ns)
        return fail(error,
                    "--to %g is before the first sample, at %.3f seconds; a reset does not set "
                    "that clock back",
                    (double)to_ns / 1e9, (double)start_ns / 1e9);
    if (from_ns >= end_ns)
        return fail(error, "--from %g is after the recording's end, at %.3f seconds",
                    (double)from_ns / 1e9, (double)end_ns / 1e9);
    uint64_t unrecorded_ns = MIN(start_ns, end_ns - profile->wall_ns); // before a reset or a start
    struct range range = {unrecorded_ns > end_ns / 100 ? MAX(from_ns, unrecorded_ns) : from_ns,
                          MIN(to_ns, end_ns)};
    uint64_t split_ns = clip_slices(profile, range), cpu_ns = recharge_nodes(profile);
    scale_sample_rows(profile);
    scale_waits(profile);
    drop_other_events(profile, range);
    profile->wall_ns = range.to_ns - range.from_ns;
    profile->figures.count = profile->lines.count = 0;
    profile->recorded_metrics = 0;
    profile_note(profile,
                 "These times are from the samples between %.6g and %.6g s. Calls, allocations and "
                 "locks cannot be cut by time, and are left out. Thread states, percentiles, "
                 "meters and resident sizes are the whole run's, and so are the proportions of a "
                 "path's lines, inlined functions and causes of waiting.",
                 (double)range.from_ns / 1e9, (double)range.to_ns / 1e9);
    if (split_ns > cpu_ns / 10)
        profile_note(profile,
                     "The range is narrow for this recording: %.0f%% of its time on a CPU is "
                     "estimated from slices that reach beyond it.",
                     100 * (double)split_ns / (double)cpu_ns);
    return true;
}
