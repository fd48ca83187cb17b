#include "record/harvest/trees.h"

#include "base/ticks.h"
#include "record/harvest/tables.h"
#include "record/sample/position.h"

#include <string.h>

// While recording is on, what to subtract from the arena's figures; while it is off, the figures.
// Switching either way replaces a mark by the figure minus the mark.
struct mark {
    uint64_t calls, ticks;
};

struct marks {
    struct mark *of_node; // NULL while all are zero
};

struct marks *marks_create(void) {
    return zeroed(1, sizeof(struct marks));
}

struct walk {
    const struct arena_node *nodes;
    uint32_t node_count;
    uint32_t budget; // a damaged list of siblings may be endless
    VEC(struct visit) pending;
};

// The list is newest first, so the oldest comes off the stack first.
static void push_children(struct walk *walk, uint32_t node, uint32_t parent, uint32_t caller) {
    for (uint32_t child = LOAD(walk->nodes[node].last_child);
         child && child < walk->node_count && walk->budget; walk->budget--) {
        const struct arena_node *shared = &walk->nodes[child];
        uint32_t link = LOAD(shared->parent);
        if ((link & ARENA_PARENT) != node)
            return;
        VEC_PUSH(walk->pending,
                 (struct visit){child, LOAD(shared->function),
                                link & ~(ARENA_PARENT | ARENA_UNINDEXED), caller, parent, 0, 0});
        child = LOAD(shared->sibling);
    }
}

static visits_t read_raw(const struct recorder *recorder, const struct watched_thread *thread,
                         uint64_t end_ticks) {
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    struct walk walk = {.nodes = recorder->arena->nodes,
                        .node_count = arena_node_count(&recorder->settings)};
    walk.budget = walk.node_count;
    visits_t visits = {0};
    uint32_t root = LOAD(shared->root), running = thread_position(recorder, thread).node;
    uint64_t uncharged = LOAD(shared->inside) == INSIDE_RUNTIME || LOAD(shared->no_counter)
                             ? 0
                             : excess(end_ticks, LOAD(shared->last_ticks));
    if (root >= walk.node_count)
        root = 0;
    VEC_PUSH(walk.pending, (struct visit){.node = root,
                                          .parent = NONE,
                                          .flags = LOAD(walk.nodes[root].parent) & ARENA_CUT});
    while (walk.pending.count) {
        struct visit visit = walk.pending.items[--walk.pending.count];
        if (visit.flags & ARENA_VIA) {
            push_children(&walk, visit.node, visit.parent, visit.function);
            continue;
        }
        visit.calls = table_calls(recorder, thread->slot, visit.node);
        if (recorder->settings.ticks)
            visit.ticks =
                LOAD(walk.nodes[visit.node].ticks) + (visit.node == running ? uncharged : 0);
        push_children(&walk, visit.node, (uint32_t)VEC_PUSH(visits, visit), 0);
    }
    VEC_FREE(walk.pending);
    return visits;
}

static uint64_t recorded(const struct recorder *recorder, uint64_t figure, uint64_t mark) {
    return recorder->on ? excess(figure, mark) : mark;
}

visits_t tree_read(const struct recorder *recorder, const struct watched_thread *thread,
                   uint64_t end_ticks) {
    visits_t visits = read_raw(recorder, thread, end_ticks);
    VEC_EACH (visit, visits) {
        struct mark mark =
            recorder->marks->of_node ? recorder->marks->of_node[visit->node] : (struct mark){0};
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
    if (!recorder->marks->of_node)
        recorder->marks->of_node =
            zeroed(arena_node_count(&recorder->settings), sizeof(struct mark));
    visits_t visits = read_raw(recorder, thread, ticks_now());
    VEC_EACH (visit, visits) {
        struct mark *mark = &recorder->marks->of_node[visit->node];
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
        if (recorder->marks->of_node)
            recorder->marks->of_node[visit->node] = (struct mark){0};
    }
    VEC_FREE(visits);
}

void trees_release(struct recorder *recorder, uint32_t process) {
    tables_release(recorder, process);
    uint32_t chunks = at_most(LOAD(recorder->arena->chunk_pool.used),
                              arena_node_count(&recorder->settings) / CHUNK_NODES);
    for (size_t chunk = 1; recorder->marks->of_node && chunk < chunks; chunk++)
        if (LOAD(recorder->arena->chunk_owners[chunk]) == process)
            memset(&recorder->marks->of_node[chunk * CHUNK_NODES], 0,
                   CHUNK_NODES * sizeof(struct mark));
}
