#include "profile/compare/diff.h"

#include "base/compare.h"
#include "names/names.h"
#include "profile/compare/identity.h"

#include <math.h>
#include <sys/param.h>

struct pairing {
    struct diff *diff;
    struct map names;      // of the modules and source files on each side
    uint64_t *keys[SIDES]; // by function
    struct map ambiguous;  // keys that two functions with one symbol share
    struct map changes;
};

static const struct profile *profile_on(const struct pairing *pairing, enum side side) {
    return pairing->diff->analysis[side]->profile;
}

static void collect_names(struct pairing *pairing, enum side side) {
    const struct profile *profile = profile_on(pairing, side);
    VEC_EACH (module, profile->modules)
        *map_at(&pairing->names, text_hash(file_name(module->path)), side) = 0;
    VEC_EACH (function, profile->functions)
        *map_at(&pairing->names, text_hash(file_name(function->file)), side) = 0;
}

// A name that only one side has tells nothing apart: ./old and ./new are builds of one program.
static const char *if_on_both_sides(const struct pairing *pairing, const char *path) {
    uint64_t hash = text_hash(file_name(path));
    bool both =
        map_get(&pairing->names, hash, OLD) != NONE && map_get(&pairing->names, hash, NEW) != NONE;
    return both ? path : NULL;
}

static void make_keys(struct pairing *pairing, enum side side) {
    const struct profile *profile = profile_on(pairing, side);
    uint64_t *keys = pairing->keys[side] = zeroed(profile->functions.count, sizeof *keys);
    struct map seen = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (!function->symbol || !pairing->diff->analysis[side]->functions[i].listed)
            continue;
        keys[i] = name_key(if_on_both_sides(pairing, profile->modules.items[function->module].path),
                           if_on_both_sides(pairing, function->file), function->symbol);
        uint32_t *first = map_at(&seen, keys[i], text_hash(function->symbol));
        if (*first != NONE)
            *map_at(&pairing->ambiguous, keys[i], 0) = i;
        *first = i;
    }
    map_free(&seen);
}

static bool goes_by_name(const struct pairing *pairing, enum side side, uint32_t function) {
    uint64_t key = pairing->keys[side][function];
    return key && map_get(&pairing->ambiguous, key, 0) == NONE;
}

static uint32_t *change_slot(struct pairing *pairing, enum side side, uint32_t index) {
    const struct profile *profile = profile_on(pairing, side);
    const struct function *function = &profile->functions.items[index];
    return goes_by_name(pairing, side, index)
               ? map_at(&pairing->changes, pairing->keys[side][index], 0)
               : map_at(&pairing->changes, build_key(&profile->modules.items[function->module]),
                        function->address);
}

// By function, and to be freed.
static uint64_t *blocked_times(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    uint64_t *ns = zeroed(profile->functions.count, sizeof *ns);
    VEC_EACH (wait, profile->waits) {
        uint32_t function = profile->nodes.items[wait->node].function;
        if (wait->state > OS_RUNNABLE && function != NONE &&
            analysis->parts[wait->node].node != NONE)
            ns[function] += wait->ns;
    }
    return ns;
}

static void add_side(struct pairing *pairing, enum side side) {
    struct diff *diff = pairing->diff;
    uint64_t *blocked_ns = blocked_times(diff->analysis[side]);
    for (uint32_t i = 0; i < profile_on(pairing, side)->functions.count; i++) {
        const struct function_figures *function = &diff->analysis[side]->functions[i];
        if (!function->listed)
            continue;
        struct change *change = ROW_AT(change_slot(pairing, side, i), diff->changes,
                                       (struct change){.function = {NONE, NONE}});
        if (change->function[side] == NONE)
            change->function[side] = i;
        cost_add_self(&change->cost[side], &function->cost);
        change->blocked_ns[side] += blocked_ns[i];
    }
    free(blocked_ns);
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

static uint64_t time_moved(const struct change *change) {
    return distance(change->cost[OLD].self_ns, change->cost[NEW].self_ns);
}

static uint64_t calls_moved(const struct change *change) {
    return distance(change->cost[OLD].calls, change->cost[NEW].calls);
}

static int by_time(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    return COMPARE_KEYS((time_moved(b), calls_moved(b), a->function[NEW], a->function[OLD]),
                        (time_moved(a), calls_moved(a), b->function[NEW], b->function[OLD]));
}

static int by_calls(const void *a, const void *b) {
    int sign = descending(calls_moved(a), calls_moved(b));
    return sign ? sign : by_time(a, b);
}

enum side naming_side(const struct change *change) {
    return change->function[NEW] == NONE ? OLD : NEW;
}

struct diff diff_of(const struct analysis *old, const struct analysis *new) {
    struct diff diff = {.analysis = {old, new}};
    struct pairing pairing = {.diff = &diff};
    void (*const steps[])(struct pairing *, enum side) = {collect_names, make_keys, add_side};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        steps[i](&pairing, OLD);
        steps[i](&pairing, NEW);
    }
    VEC_EACH (change, diff.changes) {
        enum side side = naming_side(change);
        diff.apart += (change->function[OLD] == NONE || change->function[NEW] == NONE) &&
                      !goes_by_name(&pairing, side, change->function[side]);
    }
    VEC_SORT(diff.changes, by_time);

    for (uint32_t i = 0; i < diff.changes.count; i++) {
        enum side side = naming_side(&diff.changes.items[i]);
        *change_slot(&pairing, side, diff.changes.items[i].function[side]) = i;
    }
    for (enum side side = OLD; side < SIDES; side++) {
        size_t count = profile_on(&pairing, side)->functions.count;
        diff.change_of[side] = zeroed(count, sizeof *diff.change_of[side]);
        for (uint32_t i = 0; i < count; i++)
            diff.change_of[side][i] =
                diff.analysis[side]->functions[i].listed ? *change_slot(&pairing, side, i) : NONE;
        free(pairing.keys[side]);
    }
    map_free(&pairing.names);
    map_free(&pairing.ambiguous);
    map_free(&pairing.changes);
    return diff;
}

static void forget_indices(struct diff *diff) {
    for (enum side side = OLD; side < SIDES; side++) {
        free(diff->change_of[side]);
        diff->change_of[side] = NULL;
    }
}

void diff_sort_by_calls(struct diff *diff) {
    forget_indices(diff);
    VEC_SORT(diff->changes, by_calls);
}

// Without its waiting for a CPU, which is the machine's doing.
static double own_ns(const struct change *change, enum side side) {
    const struct cost *cost = &change->cost[side];
    return (double)MIN(cost->self_ns, cost->self_cpu_ns + change->blocked_ns[side]);
}

static double sampling_variance(const struct analysis *analysis, double ns) {
    if (analysis->profile->clock == PROFILE_TICKS || !analysis->all.samples)
        return 0;
    double period = (double)analysis->all.self_cpu_ns / (double)analysis->all.samples;
    return period * fmax(period, ns);
}

// Between the new time and the old one times `scale`: three standard errors of sampling, and no
// less than two runs of one program usually differ by.
static double noise_ns(const struct diff *diff, const struct change *change, double scale) {
    double old_ns = own_ns(change, OLD);
    double variance = scale * scale * sampling_variance(diff->analysis[OLD], old_ns) +
                      sampling_variance(diff->analysis[NEW], own_ns(change, NEW));
    double usual = fmax(old_ns / 20, (double)diff->analysis[OLD]->all.self_cpu_ns / 200);
    return fmax(3 * sqrt(variance), usual);
}

static const char *cause_outside(const struct change *change, double noise) {
    double moved = (double)change->cost[NEW].self_ns - (double)change->cost[OLD].self_ns;
    double queued = moved - (own_ns(change, NEW) - own_ns(change, OLD));
    if (fabs(queued) > noise)
        return queued > 0 ? "machine was busier" : "machine was less busy";
    return moved == 0 ? "unchanged" : "within noise";
}

const char *change_cause(const struct diff *diff, const struct change *change) {
    const struct cost *old = &change->cost[OLD], *new = &change->cost[NEW];
    if (change->function[OLD] == NONE || change->function[NEW] == NONE)
        return change->function[OLD] == NONE ? "appeared" : "vanished";
    bool counted = old->calls && new->calls;
    double scale = counted ? (double)new->calls / (double)old->calls : 1;
    double noise = noise_ns(diff, change, scale);

    // What the new number of calls would have changed at the old price, and the rest.
    double by_count = (scale - 1) * own_ns(change, OLD);
    double by_price = own_ns(change, NEW) - scale * own_ns(change, OLD);
    bool more = scale > 1, slower = by_price > 0;
    if (fabs(by_price) <= fmax(noise, fabs(by_count) / 3)) {
        if (!counted || new->calls == old->calls)
            return cause_outside(change, noise);
        return more ? "called more often" : "called less often";
    }
    if (!counted)
        return slower ? "slower" : "faster";
    if (fabs(by_count) > fabs(by_price) / 3)
        return more ? (slower ? "more calls, each slower" : "more calls, each faster")
                    : (slower ? "fewer calls, each slower" : "fewer calls, each faster");
    if (fabs((double)new->self_cpu_ns - scale *(double)old->self_cpu_ns) < fabs(by_price) / 2)
        return slower ? "waits longer per call" : "waits less per call";
    return slower ? "slower per call" : "faster per call";
}

void diff_free(struct diff *diff) {
    forget_indices(diff);
    VEC_FREE(diff->changes);
}
