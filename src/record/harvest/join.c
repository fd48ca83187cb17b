#include "record/harvest/join.h"

#include "record/calls/call_samples.h"
#include "record/harvest/node_times.h"
#include "record/harvest/overlap.h"
#include "record/harvest/placing.h"

#include <fnmatch.h>
#include <sys/param.h>

struct join {
    struct recorder *recorder;
    struct stacks *stacks;
    struct naming *naming;
    struct placing *placing;
    struct map wait_of;
    uint64_t cpu_ns, *unnamed_ns; // in all, and in each map's generated code without a name
};

static void add_wait(struct join *join, uint32_t node, enum os_state state, uint64_t ns) {
    ROW_AT(map_at(&join->wait_of, node, state), join->recorder->profile.waits,
           (struct wait){node, state, 0})
        ->ns += ns;
}

// Waiting for a CPU is no path's doing, so the root has the one row for it.
static void add_waits(struct join *join, uint32_t root, uint32_t node,
                      const struct charge *charge) {
    for (enum os_state state = OS_RUNNABLE; state < OS_STATES; state++)
        if (charge->ns[state])
            add_wait(join, state == OS_RUNNABLE ? root : node, state, charge->ns[state]);
}

static void add_charge(struct join *join, struct tally_path path, struct placement placement,
                       const struct charge *charge) {
    struct profile *profile = &join->recorder->profile;
    uint64_t waiting = waiting_of(join->recorder, charge), cpu_ns = charge->ns[OS_RUNNING];
    if (path.kind != TALLY_LINES)
        add_sampled_time(join->recorder, placement.node, charge);
    if (waiting)
        add_waits(join, path.root, placement.node, charge);
    join->cpu_ns += cpu_ns;
    if (!charge->point || placement.node == path.root || !(cpu_ns || waiting))
        return;
    const struct point *point = &join->stacks->paths.points.items[charge->point];
    if (point->file == NONE && !name_of_point(join->naming, charge->point).is_function)
        join->unnamed_ns[point->map] += cpu_ns;
    uint32_t index =
        place_row(join->placing, placement, location_of_point(join->naming, charge->point));
    struct sample_row *row = &profile->sample_rows.items[index];
    row->samples += charge->samples;
    row->cpu_ns += cpu_ns;
    row->waiting_ns += waiting;
}

static const char *flag_for_map(const char *program) {
    static const struct {
        const char *program, *flag;
    } runtimes[] = {
        {"@(node|nodejs|electron)*", "run it with --perf-basic-prof"},
        {"deno", "run it with --v8-flags=--perf-basic-prof"},
        {"java*", "run it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                  "-XX:+PreserveFramePointer"},
        {"python*", "run it with -X perf"},
        {"@(beam|erl)*", "run it with +JPperf true"},
        {"dotnet*", "set DOTNET_PerfMapEnabled=1"},
        {"mono*", "run it with --jitmap"},
        {"ruby*", "run it with --yjit-perf"},
        {"php*", "set opcache.jit_debug=16"},
    };
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (fnmatch(runtimes[i].program, program, FNM_EXTMATCH) == 0)
            return runtimes[i].flag;
    return "have it write /tmp/perf-PID.map";
}

static void note_unnamed_code(const struct join *join) {
    enum { NOTABLE_SHARE = 20 };
    const struct paths *paths = &join->stacks->paths;
    uint64_t all = 0;
    size_t most = 0;
    for (size_t i = 0; i < paths->maps.count; i++) {
        all += join->unnamed_ns[i];
        most = join->unnamed_ns[i] > join->unnamed_ns[most] ? i : most;
    }
    if (!all || all < join->cpu_ns / NOTABLE_SHARE)
        return;
    const char *program =
        watched_program(join->recorder->watched, paths->maps.items[most].program)->name;
    profile_note(&join->recorder->profile,
                 "%lu%% of the time on a CPU is in generated code that has no names. For those of "
                 "%s, %s.",
                 scale(all, 100, join->cpu_ns), program, flag_for_map(program));
}

static void add_slices(struct profile *profile, const struct tallies *tallies,
                       const struct placement *placements) {
    struct timeline by_node = {0};
    VEC_EACH (slice, tallies->by_node.slices)
        timeline_add(&by_node, *slice);
    VEC_EACH (each, tallies->by_path.slices) {
        struct slice slice = *each;
        slice.owner = placements[slice.owner].node;
        if (slice.owner != NONE)
            timeline_add(&by_node, slice);
    }
    VEC_EACH (slice, by_node.slices)
        VEC_PUSH(profile->slices, (struct time_slice){.node = (uint32_t)slice->owner,
                                                      .start_ns = slice->start_ns,
                                                      .end_ns = slice->end_ns,
                                                      .samples = slice->samples,
                                                      .cpu_ns = slice->cpu_ns,
                                                      .waiting_ns = slice->waiting_ns});
    timeline_clear(&by_node);
}

static struct overlaps add_charges(struct join *join, const struct tallies *tallies,
                                   const struct placement *placements) {
    struct overlaps overlaps = {0};
    VEC_EACH (charge, tallies->charges)
        if (placements[charge->node].node != NONE)
            overlaps_add(&overlaps, placements[charge->node].node, charge);
    overlaps_divide(&overlaps, &join->recorder->profile);
    VEC_EACH (each, tallies->charges) {
        struct charge charge = *each;
        struct placement placement = placements[charge.node];
        if (placement.node == NONE)
            continue;
        overlaps_correct(&overlaps, placement.node, &charge);
        add_charge(join, tallies->paths.items[charge.node], placement, &charge);
    }
    return overlaps;
}

void join_samples(struct recorder *recorder, struct stacks *stacks, const struct tallies *tallies) {
    struct placement *placements = zeroed(tallies->paths.count, sizeof *placements);
    if (!tallies->paths.count) {
        add_slices(&recorder->profile, tallies, placements);
        free(placements);
        return;
    }
    struct join join = {.recorder = recorder,
                        .stacks = stacks,
                        .naming = naming_begin(recorder, stacks),
                        .unnamed_ns = zeroed(stacks->paths.maps.count, sizeof(uint64_t))};
    join.placing = placing_begin(recorder, &stacks->paths, join.naming);
    for (size_t i = 0; i < tallies->paths.count; i++)
        placements[i] = place_path(join.placing, tallies->paths.items[i]);
    struct overlaps overlaps = add_charges(&join, tallies, placements);
    add_slices(&recorder->profile, tallies, placements);
    VEC_EACH (slice, recorder->profile.slices)
        slice->cpu_ns += overlaps_beside(&overlaps, slice->node, slice->cpu_ns);
    calls_place_samples(&recorder->profile, join.placing);
    note_unnamed_code(&join);
    placing_end(join.placing);
    naming_end(join.naming);
    map_free(&join.wait_of);
    free(join.unnamed_ns);
    overlaps_free(&overlaps);
    free(placements);
}
