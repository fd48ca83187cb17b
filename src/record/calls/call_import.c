#include "record/calls/call_import.h"

#include "record/calls/arguments.h"
#include "record/calls/open_calls.h"
#include "record/calls/recent_time.h"
#include "record/calls/trace_import.h"
#include "record/row_tables.h"

#include <sys/param.h>

enum { KEPT_SLOW_CALLS = 100 };

static bool is_wanted(const struct call_import *import) {
    return import->recorder->settings.call_details && import->thread->slot;
}

void calls_mark_nodes(const struct recorder *recorder, const struct watched_thread *thread,
                      struct map *nodes) {
    if (!recorder->settings.call_details || !thread->slot)
        return;
    const struct timed_call *slowest = recorder->arena->threads[thread->slot].slowest;
    for (size_t i = 0; i < SLOWEST_CALLS; i++)
        *map_at(nodes, LOAD(slowest[i].node), 0) = true;
    open_calls_t calls = open_calls_read(recorder, thread->slot);
    VEC_EACH (call, calls)
        *map_at(nodes, call->node, 0) = true;
    VEC_FREE(calls);
}

void calls_place_node(struct call_import *import, uint32_t in_arena, struct placed_node placed) {
    if (is_wanted(import))
        *map_at(&import->node_of, in_arena, 0) = (uint32_t)VEC_PUSH(import->nodes, placed);
}

static const struct placed_node *placed_node(const struct call_import *import, uint32_t in_arena) {
    uint32_t index = map_get(&import->node_of, in_arena, 0);
    return index < import->nodes.count ? &import->nodes.items[index] : NULL;
}

const struct placed_node *placed_call(const struct call_import *import, uint32_t in_arena) {
    const struct placed_node *placed = placed_node(import, in_arena);
    return placed && placed->counted &&
                   import->recorder->profile.nodes.items[placed->node].function != NONE
               ? placed
               : NULL;
}

static struct call_tables *tables_of(const struct call_import *import) {
    return call_tables(import->recorder->arena, &import->recorder->settings);
}

static struct call_part *part_for(struct call_detail *detail, struct map *index, uint32_t node) {
    return ROW_AT(map_at(index, node, 0), detail->parts, (struct call_part){.node = node});
}

static void add_part(const struct call_import *import, struct arena_part added,
                     struct call_detail *detail, struct map *index) {
    const struct recorder *recorder = import->recorder;
    const struct placed_node *placed = placed_node(import, added.node);
    if (!placed)
        return;
    struct call_part *part = part_for(detail, index, placed->node);
    part->calls += placed->counted ? added.added.calls : 0;
    // The probes' cost goes with the calls, and not with the time that they took.
    const struct node *node = &recorder->profile.nodes.items[placed->node];
    uint64_t cost = placed->counted ? scale(node->overhead, added.added.calls, node->calls) : 0;
    if (recorder->settings.ticks)
        part->self_ns += clock_to_ns(&recorder->clock, excess(added.added.ticks, cost));
}

static void add_counts(const struct call_import *import, const struct arena_detail *shared,
                       struct call_detail *detail, struct map *index) {
    const union call_block *blocks = tables_of(import)->blocks;
    const struct part_block *block = &blocks[shared->first_parts % CALL_BLOCKS].parts;
    for (size_t i = 0; i < MIN(shared->part_count, import->nodes.count); i++) {
        if (i && i % BLOCK_PARTS == 0)
            block = &blocks[LOAD(block->next) % CALL_BLOCKS].parts;
        add_part(import, block->parts[i % BLOCK_PARTS], detail, index);
    }
}

// Samples stand for whole periods, so together they may exceed the call, and are scaled to fit.
static void add_samples(const struct call_import *import, const struct slow_call *call,
                        uint64_t end_ns, struct call_detail *detail, struct map *index) {
    const struct recorder *recorder = import->recorder;
    stretches_t recent = recent_time_of(import->thread->slot);
    struct map paths = {0};
    uint64_t start = recorder->clock.ns + call->start_ns, end = recorder->clock.ns + end_ns;
    uint64_t all = 0, states[OS_STATES] = {0};
    VEC_EACH (stretch, recent)
        all += stretch_within(stretch, start, end);
    VEC_EACH (stretch, recent) {
        uint64_t ns = scale(stretch_within(stretch, start, end), MIN(all, call->ns), all);
        states[stretch->state] += ns;
        if (!ns || !stretch->node || !detail->parts.count || recorder->settings.ticks)
            continue;
        const struct placed_node *placed = placed_node(import, stretch->node);
        if (!stretch->by_position)
            ROW_AT(map_at(&paths, stretch->node, 0), detail->unplaced,
                   (struct call_part){.node = stretch->node})
                ->self_ns += ns;
        else if (placed)
            part_for(detail, index, placed->node)->self_ns += ns;
    }
    map_free(&paths);
    for (uint32_t state = 0; state < OS_STATES; state++)
        if (states[state])
            VEC_PUSH(detail->states, (struct call_state){state, states[state]});
}

static uint64_t time_of_day(uint64_t ns) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - excess(now_ns(), ns);
}

// Returns a slow call's `detail`. It keeps none if the thread has meanwhile changed what was read.
static uint32_t finish_detail(const struct call_import *import, const struct slow_call *call,
                              struct arena_detail shared, const uint64_t *live_start,
                              struct call_detail detail, struct map *index) {
    struct recorder *recorder = import->recorder;
    struct profile *profile = &recorder->profile;
    struct argument_block arguments =
        tables_of(import)->blocks[shared.arguments % CALL_BLOCKS].arguments;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    bool whole = LOAD(*live_start) == shared.start;
    detail.unix_ns = time_of_day(recorder->clock.ns + call->start_ns);
    add_samples(import, call, clock_since_start(&recorder->clock, shared.end), &detail, index);
    if (whole && shared.has_arguments && recorder->settings.arguments)
        arguments_import(profile, profile->nodes.items[call->node].function, &arguments, &detail);
    map_free(index);
    uint32_t number = (uint32_t)VEC_PUSH(profile->calls.details, detail) + 1;
    return whole ? number : 0;
}

static uint32_t add_detail(const struct call_import *import, const struct slow_call *call,
                           size_t place, uint64_t start) {
    const struct arena_detail *live =
        &tables_of(import)->threads[import->thread->slot].details[place];
    if (LOAD(live->start) != start)
        return 0;
    struct arena_detail shared = *live;
    struct call_detail detail = {0};
    struct map index = {0};
    shared.start = start;
    add_counts(import, &shared, &detail, &index);
    return finish_detail(import, call, shared, &live->start, detail, &index);
}

// What the runtime would find at the call's end; see runtime/calls/calls.c.
static void add_counts_so_far(const struct call_import *import, uint32_t top, unsigned level,
                              struct call_detail *detail, struct map *index) {
    const struct recorder *recorder = import->recorder;
    const struct node_figures *seen =
        call_figures_seen(tables_of(import), &recorder->settings, level);
    const struct visit *visits = import->visits->items, *end = visits + import->visits->count,
                       *first = visits;
    while (first < end && first->node != top)
        first++;
    if (first == end || first->flags & (ARENA_TAIL | ARENA_REENTRY))
        return;
    for (const struct visit *visit = first;
         visit == first || (visit < end && visits + visit->parent >= first); visit++) {
        struct node_figures now = {table_calls(recorder, import->thread->slot, visit->node),
                                   LOAD(recorder->arena->nodes[visit->node].ticks)};
        if (now.calls <= seen[visit->node].calls)
            continue;
        if (visit->flags & ARENA_CUT) {
            detail->parts.count = 0;
            return;
        }
        add_part(import,
                 (struct arena_part){visit->node,
                                     {now.calls - seen[visit->node].calls,
                                      excess(now.ticks, seen[visit->node].ticks)}},
                 detail, index);
    }
}

static uint32_t add_detail_so_far(const struct call_import *import, const struct slow_call *call,
                                  const struct timed_start *open) {
    const struct call_thread *thread = &tables_of(import)->threads[import->thread->slot];
    for (unsigned level = 0; level < CALL_LEVELS; level++) {
        const struct running_call *live = &thread->open[level];
        if (LOAD(live->start) != open->ticks || LOAD(live->node) != open->node)
            continue;
        struct arena_detail shared = {.start = open->ticks,
                                      .end = import->end_ticks,
                                      .arguments = LOAD(live->arguments),
                                      .has_arguments = LOAD(live->arguments)};
        struct call_detail detail = {0};
        struct map index = {0};
        add_counts_so_far(import, open->node, level, &detail, &index);
        return finish_detail(import, call, shared, &live->start, detail, &index);
    }
    return 0;
}

// How long a call that has returned must have taken to be kept.
static uint64_t least_kept(const struct profile *profile) {
    size_t count = 0;
    VEC_EACH (call, profile->slowest)
        if (!call->unfinished && ++count == KEPT_SLOW_CALLS)
            return call->ns;
    return 0;
}

static void add_slowest(const struct call_import *import) {
    struct recorder *recorder = import->recorder;
    struct profile *profile = &recorder->profile;
    const struct timed_call *slowest = recorder->arena->threads[import->thread->slot].slowest;
    uint64_t least = least_kept(profile);
    for (size_t i = 0; i < SLOWEST_CALLS; i++) {
        const struct placed_node *placed = placed_call(import, LOAD(slowest[i].node));
        uint64_t start = LOAD(slowest[i].start);
        struct slow_call call = {.thread = import->row,
                                 .start_ns = clock_since_start(&recorder->clock, start),
                                 .ns = clock_to_ns(&recorder->clock, LOAD(slowest[i].ticks))};
        if (!placed || call.ns < least)
            continue;
        call.node = placed->node;
        call.detail = add_detail(import, &call, i, start);
        VEC_PUSH(profile->slowest, call);
    }
}

static bool is_timed(const struct call_import *import, const struct timed_start *call) {
    uint32_t function = (call->word & PROBE_FUNCTION) % ARENA_FUNCTIONS;
    return tables_of(import)->choices[function] & CHOICE_TIMED;
}

// A request that hangs may be the very one that is sought. Like any other call, it must be among
// its thread's slowest.
static void add_unfinished(const struct call_import *import) {
    struct recorder *recorder = import->recorder;
    const struct arena_thread *thread = &recorder->arena->threads[import->thread->slot];
    uint64_t least = UINT64_MAX, kept = 0;
    for (size_t i = 0; i < SLOWEST_CALLS; i++)
        least = MIN(least, LOAD(thread->slowest[i].ticks));
    open_calls_t calls = open_calls_read(recorder, import->thread->slot);
    VEC_EACH (open, calls) {
        const struct placed_node *placed = placed_call(import, open->node);
        uint64_t ticks = excess(excess(import->end_ticks, open->ticks),
                                excess(thread_cost(thread, &recorder->settings), open->cost));
        if (!placed || !is_timed(import, open) || ticks <= least || kept++ >= SLOWEST_CALLS)
            continue;
        struct slow_call call = {.node = placed->node,
                                 .thread = import->row,
                                 .start_ns = clock_since_start(&recorder->clock, open->ticks),
                                 .ns = clock_to_ns(&recorder->clock, ticks),
                                 .unfinished = true};
        call.detail = add_detail_so_far(import, &call, open);
        VEC_PUSH(recorder->profile.slowest, call);
    }
    VEC_FREE(calls);
}

static void note_losses(struct profile *profile, const struct call_tables *tables) {
    if (LOAD(tables->stopped_copying))
        profile_note(profile,
                     "A program asked for a seccomp filter, so from then on --args did not copy "
                     "its strings, or its arguments on the stack.");
    if (LOAD(tables->ended_at_jump))
        profile_note(profile,
                     "--time names functions in several modules, so some calls were timed only as "
                     "far as their tail calls. Time one module's at a time to include those.");
    if (LOAD(tables->ended_at_switch))
        profile_note(profile,
                     "The program changes stacks, as coroutines do. A timed or traced call "
                     "that was suspended may have been timed only until then.");
    if (LOAD(tables->full))
        profile_note(profile,
                     "The %d MB for single calls ran out, so some slow calls have no tree or "
                     "arguments, and some threads no trace.",
                     CALL_BLOCKS * CALL_BLOCK_SIZE >> 20);
}

void calls_import(struct call_import *import) {
    if (!is_wanted(import))
        return;
    add_slowest(import);
    add_unfinished(import);
    slowest_trim(&import->recorder->profile, KEPT_SLOW_CALLS);
    trace_import(import);
    note_losses(&import->recorder->profile, tables_of(import));
    VEC_FREE(import->nodes);
    map_free(&import->node_of);
}
