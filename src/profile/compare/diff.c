#include "profile/compare/diff.h"

#include "base/compare.h"
#include "names/names.h"
#include "profile/compare/identity.h"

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
        uint32_t node = analysis->parts[wait->node].node;
        uint32_t function = node == NONE ? NONE : analysis->tree.nodes.items[node].function;
        if (wait->state > OS_RUNNABLE && function != NONE)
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

static uint64_t moved(const struct change *change, enum metric metric) {
    return distance(change->cost[OLD].self[metric], change->cost[NEW].self[metric]);
}

static int largest_first(const void *left, const void *right, void *context) {
    const struct change *a = left, *b = right;
    enum metric metric = *(enum metric *)context;
    int sign = descending(moved(a, metric), moved(b, metric));
    return sign ? sign
                : COMPARE_KEYS((moved(b, METRIC_TIME), moved(b, METRIC_CALLS), a->function[NEW],
                                a->function[OLD]),
                               (moved(a, METRIC_TIME), moved(a, METRIC_CALLS), b->function[NEW],
                                b->function[OLD]));
}

enum side naming_side(const struct change *change) {
    return change->function[NEW] == NONE ? OLD : NEW;
}

struct diff diff_by(const struct analysis *old, const struct analysis *new, enum metric metric) {
    struct diff diff = {.analysis = {old, new}, .metric = metric};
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
    if (diff.changes.count)
        qsort_r(diff.changes.items, diff.changes.count, sizeof *diff.changes.items, largest_first,
                &metric);
    find_causes(&diff);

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

void diff_free(struct diff *diff) {
    for (enum side side = OLD; side < SIDES; side++)
        free(diff->change_of[side]);
    VEC_FREE(diff->changes);
}
