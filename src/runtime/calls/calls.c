// Nothing below a timed call is told about it. Its subtree changes only while it runs, so what it
// added is the difference from the figures that were seen when its last call ended. The walk that
// finds this enters no node whose count has stayed, and so costs only as much as the call touched.
#include "runtime/calls/calls.h"

#include "runtime/calls/arguments.h"
#include "runtime/calls/changes.h"
#include "runtime/tree/index.h"

static struct call_tables *tables(void) {
    return call_tables(runtime.arena, &runtime.settings);
}

static struct call_thread *own_calls(struct call_tables *all) {
    return &all->threads[local.thread - runtime.arena->threads];
}

static const struct arena_node *parent_of(const struct arena_node *node) {
    return &process_nodes[node->parent & ARENA_PARENT];
}

static void describe(struct call_tables *all, const struct arena_node *node) {
    struct call_node fresh = {.function = node->function,
                              .trace = node->parent & ARENA_TRUNCATED ? 0 : TRACE_OUTSIDE};
    for (const struct arena_node *above = node; above->function; above = parent_of(above)) {
        const struct call_node *known = &all->nodes[number_of(above)];
        if (runtime.settings.tracing &&
            all->choices[above->function % ARENA_FUNCTIONS] & CHOICE_TRACED)
            fresh.trace = TRACE_KEPT;
        if (above != node && known->function == above->function && known->is_timed &&
            known->level >= fresh.level)
            fresh.level = known->level < CALL_LEVELS ? known->level + 1 : CALL_LEVELS;
    }
    fresh.trace |= node->parent & ARENA_TAIL ? TRACE_BY_JUMP : 0;
    all->nodes[number_of(node)] = fresh;
}

static struct call_node *state_of(struct call_tables *all, const struct arena_node *node) {
    struct call_node *state = &all->nodes[number_of(node)];
    if (state->function != node->function)
        describe(all, node);
    return state;
}

static struct node_figures *seen_at(struct call_tables *all, unsigned level) {
    return call_figures_seen(all, &runtime.settings, level);
}

// A function that was reached by a jump has the functions that it jumps to beside it, under a via
// node. Returns that, or 0.
static uint32_t jumps_of(const struct arena_node *node) {
    const uint32_t flags = ARENA_VIA | ARENA_TAIL;
    if (!(node->parent & ARENA_TAIL))
        return 0;
    uint32_t at = parent_of(parent_of(node))->last_child;
    while (at && ((process_nodes[at].parent & flags) != flags ||
                  process_nodes[at].function != node->function))
        at = process_nodes[at].sibling;
    return at;
}

// For a first call, or after one whose end was not seen. Timed calls below may have taken this
// one's level before it was known, so they choose theirs again.
static void see_all(struct call_tables *all, uint32_t top, unsigned level) {
    struct node_figures *seen = seen_at(all, level);
    for (uint32_t at = top; at; at = step(process_nodes, top, at, true)) {
        seen[at] = (struct node_figures){node_calls(&process_nodes[at]), process_nodes[at].ticks};
        if (at != top && all->nodes[at].function)
            all->nodes[at].function = 0;
    }
}

void calls_enter(uint32_t top, uint64_t start, const struct saved *saved) {
    const struct arena_node *node = &process_nodes[top];
    if (!top)
        return;
    struct call_tables *all = tables();
    struct call_node *state = state_of(all, node);
    state->is_timed = true;
    if (state->level >= CALL_LEVELS)
        return;
    if (state->settled_calls != node_calls(node)) {
        see_all(all, top, state->level);
        see_all(all, jumps_of(node), state->level);
        seen_at(all, state->level)[top].calls--;
    }
    state->settled_calls = 0;
    struct running_call *open = &own_calls(all)->open[state->level];
    open->node = top;
    STORE(open->start, start);
    if (runtime.settings.arguments && have_blocks(all, &open->arguments, 1))
        arguments_copy(&all->blocks[open->arguments].arguments, saved);
}

static void exchange(uint32_t *first, uint32_t *second) {
    uint32_t kept = *first;
    *first = *second;
    *second = kept;
}

void calls_leave(uint32_t top, uint64_t start, int place) {
    const struct arena_node *node = &process_nodes[top];
    if (!top)
        return;
    struct call_tables *all = tables();
    struct call_thread *thread = own_calls(all);
    struct call_node *state = &all->nodes[top];
    // Another coroutine may have made a call meanwhile, and then the two cannot be told apart.
    struct running_call *open = state->level < CALL_LEVELS ? &thread->open[state->level] : NULL;
    bool alone = open && open->start == start && open->node == top;
    struct arena_detail *detail = place < 0 ? NULL : &thread->details[place];
    struct part_writer writer = {all, detail ? &detail->first_parts : NULL,
                                 .failed = node->parent & ARENA_REENTRY}; // its callees lie above
    if (detail)
        STORE(detail->start, 0);
    if (alone) {
        const uint32_t tops[] = {top, jumps_of(node)};
        for (size_t i = 0; i < 2 && tops[i]; i++) {
            if (detail)
                changes_walk(seen_at(all, state->level), tops[i], &writer);
            else
                changes_skip(all, thread, seen_at(all, state->level), tops[i]);
        }
        state->settled_calls = node_calls(node) + 1;
    }
    if (detail) {
        detail->end = local.thread->last_ticks;
        detail->part_count = writer.failed ? 0 : writer.count;
        detail->has_arguments = alone && open->arguments;
        if (detail->has_arguments)
            exchange(&detail->arguments, &open->arguments);
        STORE(detail->start, start);
    }
    if (alone)
        STORE(open->start, 0);
}

bool calls_are_traced(uint32_t node) {
    return node && state_of(tables(), &process_nodes[node])->trace & TRACE_KEPT;
}

bool calls_are_outside_trace(uint32_t node) {
    return node && state_of(tables(), &process_nodes[node])->trace & TRACE_OUTSIDE;
}

bool calls_find_ring(void) {
    struct timing *timing = &local.timing;
    if (timing->ring)
        return true;
    struct call_tables *all = tables();
    struct call_thread *thread = own_calls(all);
    if (!have_blocks(all, &thread->trace, TRACE_BLOCKS))
        return false;
    timing->traced = &thread->traced;
    timing->stopped = &runtime.arena->stopped;
    timing->trace_states = &all->nodes->trace;
    timing->node_factor = UINT32_MAX / sizeof *process_nodes + 1;
    STORE(timing->ring, (struct arena_traced_call *)&all->blocks[thread->trace]);
    return true;
}

void calls_trace(uint32_t node, uint64_t start, uint64_t end) {
    if (!end || !calls_are_traced(node) || !calls_find_ring())
        return;
    struct arena_traced_call *call =
        &local.timing.ring[FETCH_ADD(*local.timing.traced, 1) % TRACE_CALLS];
    STORE(call->node, 0);
    STORE(call->start, start);
    STORE(call->end, end);
    STORE(call->node, node);
}
