#include "profile/diff.h"

#include "format/compare.h"
#include "profile/identity.h"
#include "profile/names.h"

#include <math.h>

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

static void add_side(struct pairing *pairing, enum side side) {
    struct diff *diff = pairing->diff;
    for (uint32_t i = 0; i < profile_on(pairing, side)->functions.count; i++) {
        const struct function_figures *function = &diff->analysis[side]->functions[i];
        if (!function->listed)
            continue;
        struct change *change = ROW_AT(change_slot(pairing, side, i), diff->changes,
                                       (struct change){.function = {NONE, NONE}});
        if (change->function[side] == NONE)
            change->function[side] = i;
        cost_add_self(&change->cost[side], &function->cost);
    }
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
    int sign = COMPARE_KEYS((calls_moved(b)), (calls_moved(a)));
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

// Three standard errors of sampling, and no less than two runs of one program usually differ by.
static double noise_ns(const struct diff *diff, const struct change *change) {
    double variance = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct analysis *analysis = diff->analysis[side];
        if (analysis->profile->clock == PROFILE_TICKS || !analysis->all.samples)
            continue;
        double period = (double)analysis->all.self_cpu_ns / (double)analysis->all.samples;
        variance += period * fmax(period, (double)change->cost[side].self_ns);
    }
    double usual = fmax((double)change->cost[OLD].self_ns / 20,
                        (double)diff->analysis[OLD]->all.self_cpu_ns / 200);
    return fmax(3 * sqrt(variance), usual);
}

const char *change_cause(const struct diff *diff, const struct change *change) {
    const struct cost *old = &change->cost[OLD], *new = &change->cost[NEW];
    if (change->function[OLD] == NONE || change->function[NEW] == NONE)
        return change->function[OLD] == NONE ? "appeared" : "vanished";
    double moved = (double)new->self_ns - (double)old->self_ns;
    double on_cpu = (double)new->self_cpu_ns - (double)old->self_cpu_ns;
    double noise = noise_ns(diff, change);
    if (!old->calls || !new->calls)
        return fabs(moved) <= noise ? "within noise" : moved > 0 ? "slower" : "faster";

    // What the new number of calls would have changed, at the old price.
    double by_count = ((double)new->calls / (double)old->calls - 1) * (double)old->self_ns;
    double by_price = moved - by_count;
    bool more = new->calls > old->calls, slower = by_price > 0;
    bool price_matters = fabs(by_price) > fmax(noise, fabs(by_count) / 3);
    if (!price_matters && new->calls == old->calls)
        return moved == 0 ? "unchanged" : "within noise";
    if (!price_matters)
        return more ? "called more often" : "called less often";
    if (fabs(by_count) > fabs(by_price) / 3)
        return more ? (slower ? "more calls, each slower" : "more calls, each faster")
                    : (slower ? "fewer calls, each slower" : "fewer calls, each faster");
    if (fabs(on_cpu) < fabs(moved) / 2)
        return slower ? "waits longer per call" : "waits less per call";
    return slower ? "slower per call" : "faster per call";
}

void diff_free(struct diff *diff) {
    forget_indices(diff);
    VEC_FREE(diff->changes);
}
