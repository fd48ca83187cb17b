#include "record/harvest/trees.h"

#include "base/ticks.h"
#include "record/parallel.h"
#include "record/row_tables.h"
#include "record/sample/position.h"

#include <string.h>

// While recording is on, what to subtract from the arena's figures; while it is off, the figures.
// Switching either way replaces a mark by the figure minus the mark.
struct mark {
    uint64_t calls, ticks;
};

struct trees {
    struct mark *marks; // for each node, or NULL while all are zero
    visits_t spare;     // see trees_reserve
};

struct trees *trees_create(void) {
    return zeroed(1, sizeof(struct trees));
}

struct pending {
    uint32_t node, function, flags, caller, parent, last_child;
};

struct walk {
    const struct arena_node *nodes;
    uint32_t node_count;
    uint32_t budget; // a damaged list of siblings may be endless
    VEC(struct pending) pending;
};

// The list is newest first, so the oldest comes off the stack first.
static void push_children(struct walk *walk, uint32_t node, uint32_t child, uint32_t parent,
                          uint32_t caller) {
    for (; child && child < walk->node_count && walk->budget; walk->budget--) {
        const struct arena_node *shared = &walk->nodes[child];
        uint32_t link = LOAD(shared->parent), last_child = LOAD(shared->last_child);
        if ((link & ARENA_PARENT) != node)
            return;
        __builtin_prefetch(&walk->nodes[last_child & ARENA_PARENT]);
        VEC_PUSH(walk->pending, (struct pending){child, LOAD(shared->function),
                                                 link & ~(ARENA_PARENT | ARENA_UNINDEXED), caller,
                                                 parent, last_child});
        child = LOAD(shared->sibling);
    }
}

const visits_t *trees_reserve(struct trees *trees, size_t nodes) {
    VEC_RESERVE(trees->spare, nodes);
    return &trees->spare;
}

static void move_to_spare(struct trees *trees, visits_t *visits) {
    visits_t larger = trees->spare;
    trees->spare = (visits_t){0};
    larger.count = visits->count;
    memcpy(larger.items, visits->items, visits->count * sizeof *visits->items);
    free(visits->items);
    *visits = larger;
}

static visits_t read_shape(const struct recorder *recorder, const struct watched_thread *thread) {
    struct walk walk = {.nodes = recorder->arena->nodes,
                        .node_count = arena_node_count(&recorder->settings)};
    walk.budget = walk.node_count;
    visits_t visits = {0};
    uint32_t root = LOAD(recorder->arena->threads[thread->slot].root);
    if (root >= walk.node_count)
        root = 0;
    VEC_PUSH(walk.pending, (struct pending){.node = root,
                                            .parent = NONE,
                                            .flags = LOAD(walk.nodes[root].parent) & ARENA_CUT,
                                            .last_child = LOAD(walk.nodes[root].last_child)});
    while (walk.pending.count) {
        struct pending next = walk.pending.items[--walk.pending.count];
        bool is_via = next.flags & ARENA_VIA;
        uint32_t parent =
            is_via ? next.parent
                   : (uint32_t)VEC_PUSH(visits, (struct visit){next.node, next.function, next.flags,
                                                               next.caller, next.parent, 0, 0});
        if (visits.count == LARGE_TREE && recorder->trees->spare.capacity > visits.capacity)
            move_to_spare(recorder->trees, &visits);
        push_children(&walk, next.node, next.last_child, parent, is_via ? next.function : 0);
    }
    VEC_FREE(walk.pending);
    return visits;
}

struct reading {
    const struct recorder *recorder;
    uint32_t slot;
    visits_t visits;
};

// Apart from the walk, these loads depend on no others, and so wait for memory together.
static void read_figures(void *context, size_t first, size_t end) {
    enum { AHEAD = 24 };
    const struct reading *reading = context;
    const struct recorder *recorder = reading->recorder;
    const struct arena_node *nodes = recorder->arena->nodes;
    struct visit *visits = reading->visits.items;
    for (size_t i = first; i < end; i++) {
        if (i + AHEAD < end)
            __builtin_prefetch(&nodes[visits[i + AHEAD].node]);
        visits[i].calls = table_calls(recorder, reading->slot, visits[i].node);
        if (recorder->settings.ticks)
            visits[i].ticks = LOAD(nodes[visits[i].node].ticks);
    }
}

static visits_t read_raw(const struct recorder *recorder, const struct watched_thread *thread,
                         uint64_t end_ticks) {
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    struct reading reading = {recorder, thread->slot, read_shape(recorder, thread)};
    table_calls(recorder, thread->slot, 0); // maps the table, before several threads would
    split_among_cpus(reading.visits.count, read_figures, &reading);
    if (!recorder->settings.ticks || LOAD(shared->inside) == INSIDE_RUNTIME ||
        LOAD(shared->no_counter))
        return reading.visits;
    uint32_t running = thread_position(recorder, thread).node;
    uint64_t uncharged = excess(end_ticks, LOAD(shared->last_ticks));
    VEC_EACH (visit, reading.visits)
        visit->ticks += visit->node == running ? uncharged : 0;
    return reading.visits;
}

static uint64_t recorded(const struct recorder *recorder, uint64_t figure, uint64_t mark) {
    return recorder->on ? excess(figure, mark) : mark;
}

visits_t tree_read(const struct recorder *recorder, const struct watched_thread *thread,
                   uint64_t end_ticks) {
    visits_t visits = read_raw(recorder, thread, end_ticks);
    if (recorder->on && !recorder->trees->marks)
        return visits;
    VEC_EACH (visit, visits) {
        struct mark mark =
            recorder->trees->marks ? recorder->trees->marks[visit->node] : (struct mark){0};
        visit->calls = recorded(recorder, visit->calls, mark.calls);
        visit->ticks = recorded(recorder, visit->ticks, mark.ticks);
    }
    return visits;
}

static uint64_t runtime_ticks(const struct recorder *recorder,
                              const struct watched_thread *thread) {
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    return excess(LOAD(shared->runtime_ticks), LOAD(shared->planning_ticks));
}

uint64_t tree_runtime_ticks(const struct recorder *recorder, const struct watched_thread *thread) {
    return recorded(recorder, runtime_ticks(recorder, thread), thread->runtime_mark);
}

static void set_marks(struct recorder *recorder, struct watched_thread *thread,
                      uint64_t (*next)(const struct recorder *, uint64_t, uint64_t)) {
    if (!recorder->trees->marks)
        recorder->trees->marks = zeroed(arena_node_count(&recorder->settings), sizeof(struct mark));
    visits_t visits = read_raw(recorder, thread, ticks_now());
    VEC_EACH (visit, visits) {
        struct mark *mark = &recorder->trees->marks[visit->node];
        *mark = (struct mark){next(recorder, visit->calls, mark->calls),
                              next(recorder, visit->ticks, mark->ticks)};
    }
    VEC_FREE(visits);
    thread->runtime_mark = next(recorder, runtime_ticks(recorder, thread), thread->runtime_mark);
}

static uint64_t switched(const struct recorder *recorder, uint64_t figure, uint64_t mark) {
    (void)recorder;
    return excess(figure, mark);
}

static uint64_t zeroing(const struct recorder *recorder, uint64_t figure, uint64_t mark) {
    (void)mark;
    return recorder->on ? figure : 0;
}

void marks_switch(struct recorder *recorder, struct watched_thread *thread) {
    set_marks(recorder, thread, switched);
}

void marks_reset(struct recorder *recorder, struct watched_thread *thread) {
    set_marks(recorder, thread, zeroing);
}

void tree_clear(struct recorder *recorder, const struct watched_thread *thread) {
    visits_t visits = read_raw(recorder, thread, 0);
    VEC_EACH (visit, visits) {
        table_clear_calls(recorder, thread->slot, visit->node);
        recorder->arena->nodes[visit->node].ticks = 0;
        if (recorder->trees->marks)
            recorder->trees->marks[visit->node] = (struct mark){0};
    }
    VEC_FREE(visits);
}

void trees_release(struct recorder *recorder, uint32_t process) {
    tables_release(recorder, process);
    uint32_t chunks = at_most(LOAD(recorder->arena->chunk_pool.used),
                              arena_node_count(&recorder->settings) / CHUNK_NODES);
    for (size_t chunk = 1; recorder->trees->marks && chunk < chunks; chunk++)
        if (LOAD(recorder->arena->chunk_owners[chunk]) == process)
            memset(&recorder->trees->marks[chunk * CHUNK_NODES], 0,
                   CHUNK_NODES * sizeof(struct mark));
}
