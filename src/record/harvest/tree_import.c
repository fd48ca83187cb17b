#include "record/harvest/tree_import.h"

#include "record/calls/call_import.h"
#include "record/catalogue.h"
#include "record/harvest/node_times.h"
#include "record/intercepts/intercepts.h"
#include "record/sample/charges.h"
#include "record/sample/sampler.h"

// What the catalogue says of a function, since asking it for each node would take most of the time.
struct known_function {
    uint32_t index;        // in the profile, plus one; or 0 until it is needed
    uint32_t reached_from; // of an inner function: its latest caller
    uint16_t flags;
    bool has_flags;
};

struct importer {
    struct known_function *functions; // by their numbers in the arena
    VEC(uint32_t) on_path; // how often each function of the profile stands there; 0 between trees
};

struct importer *importer_create(void) {
    return zeroed(1, sizeof(struct importer));
}

struct step {
    uint32_t visit, function;
};

struct tree_import {
    struct importer *importer;
    struct recorder *recorder;
    const struct watched_thread *thread;
    visits_t visits;
    struct map *nodes;
    uint32_t root;
    uint64_t queued_ns; // waiting for a CPU is no path's doing, so the root has the one row for it
    uint32_t *placed;   // for each visit, its node in the profile, or NONE
    VEC(struct step) path;
    struct map selected; // a function of the arena, to whether --only names it
};

// Only the flags that matter here.
static inline uint32_t flags_of(const struct tree_import *import, uint32_t function) {
    if (function >= ARENA_FUNCTIONS)
        return 0;
    struct known_function *known = &import->importer->functions[function];
    if (!known->has_flags) {
        const struct plan_function *described =
            catalogue_function(import->recorder->catalogue, function);
        known->flags = described ? described->flags & (PLAN_RUNTIME | PLAN_INNER | PLAN_TIMED) : 0;
        known->has_flags = described;
    }
    return known->flags;
}

static inline uint32_t index_of(const struct tree_import *import, uint32_t function) {
    if (!function || function >= ARENA_FUNCTIONS)
        return NONE;
    struct known_function *known = &import->importer->functions[function];
    if (!known->index) {
        known->index = catalogue_index(import->recorder->catalogue, function) + 1;
        while (import->importer->on_path.count < known->index)
            VEC_PUSH(import->importer->on_path, 0);
    }
    return known->index - 1;
}

static inline const struct charge *charge_of(const struct tree_import *import, uint32_t node) {
    return import->thread->by_position ? charge_of_node(import->thread, node) : NULL;
}

static uint32_t real_caller(const struct tree_import *import, const struct visit *visit) {
    return visit->caller ? visit->caller : import->visits.items[visit->parent].function;
}

static void note_caller(const struct tree_import *import, const struct visit *visit) {
    if (flags_of(import, visit->function) & PLAN_INNER && !(visit->flags & ARENA_REENTRY))
        import->importer->functions[visit->function].reached_from = real_caller(import, visit);
}

// An inner function of the C runtime goes by the entry that led to it.
static uint32_t shown_caller(const struct tree_import *import, const struct visit *visit) {
    enum { MOST_INNER = 32 };
    uint32_t caller = visit->caller;
    for (int i = 0; flags_of(import, caller) & PLAN_INNER; i++)
        caller = i < MOST_INNER ? import->importer->functions[caller].reached_from : 0;
    return caller;
}

// A tree that an earlier thread grew has paths that this one never took.
static void find_used(struct tree_import *import) {
    struct map wanted = {0};
    calls_mark_nodes(import->recorder, import->thread, &wanted);
    for (size_t i = import->visits.count; i--;) {
        const struct visit *visit = &import->visits.items[i];
        bool used = import->placed[i] || visit->calls || visit->ticks || visit->flags & ARENA_CUT ||
                    charge_of(import, visit->node) || map_get(&wanted, visit->node, 0) != NONE ||
                    intercepts_need_node(import->recorder, visit->node);
        import->placed[i] = used ? 0 : NONE;
        if (used && visit->parent != NONE) {
            import->placed[visit->parent] = 1;
            note_caller(import, visit);
        }
    }
    map_free(&wanted);
}

// Where a row's index is kept, or `fresh` if nothing needs to find it again.
static uint32_t *row_for(const struct tree_import *import, uint64_t first, uint64_t second,
                         uint32_t *fresh) {
    return import->nodes ? map_at(import->nodes, first, second) : fresh;
}

static uint32_t child_of(struct tree_import *import, uint32_t parent, uint32_t function,
                         uint32_t caller, uint32_t flags) {
    struct profile *profile = &import->recorder->profile;
    if (caller == profile->nodes.items[parent].function)
        caller = NONE;
    if (function != NONE && import->importer->on_path.items[function])
        flags |= NODE_REENTRY;
    uint32_t fresh = NONE;
    uint32_t *node =
        row_for(import, (uint64_t)parent << 32 | function, (uint64_t)caller << 32 | flags, &fresh);
    if (*node == NONE)
        *node = (uint32_t)VEC_PUSH(profile->nodes,
                                   (struct node){parent, function, caller, flags, 0, 0, 0, 0, 0});
    return *node;
}

static bool is_selected(struct tree_import *import, uint32_t function) {
    const struct recorder *recorder = import->recorder;
    const struct plan_function *described = catalogue_function(recorder->catalogue, function);
    uint32_t *selected = map_at(&import->selected, function, 0);
    if (*selected == NONE) {
        const struct plan *plan =
            described ? catalogue_module(recorder->catalogue, function)->plan : NULL;
        *selected =
            plan && globs_match_names(recorder->options.only, plan_text(plan, described->symbol),
                                      plan_text(plan, described->aliases));
    }
    return *selected;
}

// What the C runtime calls of itself is part of the call that the program made.
static bool is_inside_runtime(const struct tree_import *import, const struct visit *visit) {
    if (flags_of(import, visit->function) != PLAN_RUNTIME)
        return flags_of(import, visit->function) & PLAN_INNER;
    return flags_of(import, real_caller(import, visit)) & PLAN_RUNTIME;
}

static uint32_t place(struct tree_import *import, struct visit *visit) {
    struct recorder *recorder = import->recorder;
    uint32_t parent = import->placed[visit->parent];
    if (parent == NONE)
        return is_selected(import, visit->function)
                   ? child_of(import, import->root, index_of(import, visit->function), NONE, 0)
                   : NONE;
    if (!visit->function && visit->flags & ARENA_TRUNCATED && parent == import->root)
        return child_of(import, parent, NONE, NONE, NODE_TRUNCATED);
    uint32_t caller = shown_caller(import, visit);
    if (is_inside_runtime(import, visit)) {
        note_caller(import, visit);
        visit->calls = 0;
        bool by_parent =
            flags_of(import, import->visits.items[visit->parent].function) & PLAN_RUNTIME ||
            !(flags_of(import, caller) & PLAN_RUNTIME);
        return by_parent ? parent
                         : child_of(import, parent, index_of(import, caller), NONE,
                                    visit->flags & ARENA_TAIL ? NODE_TAIL : 0);
    }
    uint32_t function = index_of(import, visit->function);
    if (function == NONE) { // the program has written over the node
        recorder->profile.lost_events++;
        return NONE;
    }
    return child_of(import, parent, function, index_of(import, caller),
                    visit->flags & ARENA_TAIL ? NODE_TAIL : 0);
}

// Leaves the visits from `first` on.
static void shorten_path(struct tree_import *import, uint32_t first) {
    while (import->path.count && import->path.items[import->path.count - 1].visit >= first)
        import->importer->on_path.items[import->path.items[--import->path.count].function]--;
}

static void extend_path(struct tree_import *import, uint32_t visit) {
    uint32_t function = import->recorder->profile.nodes.items[import->placed[visit]].function;
    if (function == NONE)
        return;
    VEC_PUSH(import->path, (struct step){visit, function});
    import->importer->on_path.items[function]++;
}

static void add_wait(struct tree_import *import, uint32_t node, enum os_state state, uint64_t ns) {
    struct profile *profile = &import->recorder->profile;
    uint32_t fresh = NONE, *wait = row_for(import, (uint64_t)NONE << 32 | node, state, &fresh);
    if (*wait == NONE)
        *wait = (uint32_t)VEC_PUSH(profile->waits, (struct wait){node, state, 0});
    profile->waits.items[*wait].ns += ns;
}

static void add_figures(struct tree_import *import, size_t i) {
    const struct recorder *recorder = import->recorder;
    const struct visit *visit = &import->visits.items[i];
    struct node *node = &recorder->profile.nodes.items[import->placed[i]];
    node->calls += visit->calls;
    node->flags |= visit->flags & ARENA_CUT ? NODE_CUT : 0;
    const struct charge *charge = charge_of(import, visit->node);
    if (!charge || !waiting_of(recorder, charge))
        return;
    import->queued_ns += charge->ns[OS_RUNNABLE];
    for (enum os_state state = OS_RUNNABLE + 1; state < OS_STATES; state++)
        if (charge->ns[state])
            add_wait(import, import->placed[i], state, charge->ns[state]);
}

static void keep_slices(const struct tree_import *import) {
    const struct timeline *timeline = &import->thread->account.timeline;
    struct map placed = {0};
    for (size_t i = 0; timeline->slices.count && i < import->visits.count; i++)
        if (charge_of_node(import->thread, import->visits.items[i].node))
            *map_at(&placed, import->visits.items[i].node, 0) = import->placed[i];
    VEC_EACH (each, timeline->slices) {
        struct slice slice = *each;
        slice.owner = map_get(&placed, slice.owner, 0);
        if (slice.owner != NONE)
            sampler_keep_slice(import->recorder, slice);
    }
    map_free(&placed);
}

void import_thread_tree(struct recorder *recorder, const struct watched_thread *thread,
                        uint64_t end_ticks, uint32_t row, struct map *nodes, bool ended) {
    struct importer *importer = recorder->importer;
    if (!importer->functions)
        importer->functions = zeroed(ARENA_FUNCTIONS, sizeof *importer->functions);
    struct tree_import import = {.importer = importer,
                                 .recorder = recorder,
                                 .thread = thread,
                                 .visits = tree_read(recorder, thread, end_ticks),
                                 .nodes = nodes,
                                 .root = recorder->profile.threads.items[row].root};
    import.placed = zeroed_densely(import.visits.count, sizeof *import.placed);
    if (!nodes)
        VEC_RESERVE(recorder->profile.nodes,
                    recorder->profile.nodes.count + import.visits.count / 8 * 9);
    struct call_import calls = {.recorder = recorder,
                                .thread = thread,
                                .row = row,
                                .end_ticks = end_ticks,
                                .visits = &import.visits};
    find_used(&import);

    for (uint32_t i = 0; i < import.visits.count; i++) {
        struct visit *visit = &import.visits.items[i];
        if (i == 0) {
            import.placed[i] = recorder->options.only.count ? NONE : import.root;
        } else if (import.placed[i] != NONE) {
            shorten_path(&import, visit->parent + 1);
            import.placed[i] = place(&import, visit);
        }
        if (import.placed[i] == NONE)
            continue;
        extend_path(&import, i);
        add_figures(&import, i);
        calls_place_node(
            &calls, visit->node,
            (struct placed_node){import.placed[i], i && !is_inside_runtime(&import, visit)});
    }
    shorten_path(&import, 0);
    add_probed_times(recorder, thread, &import.visits, import.placed, import.root);
    calls_import(&calls);
    if (thread->by_position)
        keep_slices(&import);
    if (import.queued_ns)
        add_wait(&import, import.root, OS_RUNNABLE, import.queued_ns);
    intercepts_harvest_thread(
        recorder,
        &(struct imported_thread){thread, &import.visits, import.placed, row, end_ticks, ended});
    free(import.placed);
    VEC_FREE(import.visits);
    VEC_FREE(import.path);
    map_free(&import.selected);
}
