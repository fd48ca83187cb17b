#include "record/calls/trace_import.h"

#include "base/compare.h"
#include "protocol/calls.h"
#include "record/calls/open_calls.h"

#include <string.h>
#include <sys/param.h>

enum { KEPT_TRACED_CALLS = 1 << 20 };

static int latest_first(const void *left, const void *right) {
    return descending(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Each thread has a ring, and threads may never stop coming. A sample gives the middle, since
// sorting all would make the recorder fall behind them.
static void keep_latest(struct calls *calls) {
    enum { SAMPLE = 1024 };
    size_t count = calls->trace.count, kept = 0;
    if (count <= KEPT_TRACED_CALLS)
        return;
    uint64_t ends[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++) {
        const struct traced_call *call = &calls->trace.items[i * (count / SAMPLE)];
        ends[i] = call->start_ns + call->ns;
    }
    qsort(ends, SAMPLE, sizeof *ends, latest_first);
    VEC_EACH (call, calls->trace)
        if (call->start_ns + call->ns > ends[SAMPLE / 2])
            calls->trace.items[kept++] = *call;
    calls->dropped += count - kept;
    calls->trace.count = kept;
}

static void add_call(const struct call_import *import, struct arena_traced_call call,
                     bool unfinished) {
    struct recorder *recorder = import->recorder;
    const struct placed_node *placed = placed_call(import, call.node);
    uint64_t start = clock_to_ns(&recorder->clock, excess(call.start, recorder->clock.ticks)),
             stop = clock_to_ns(&recorder->clock, excess(call.end, recorder->clock.ticks));
    bool is_summed = recorder->profile.threads.items[import->row].summed;
    if (placed && start <= stop)
        VEC_PUSH(recorder->profile.calls.trace,
                 (struct traced_call){.node = placed->node,
                                      .thread = import->row,
                                      .start_ns = start,
                                      .ns = stop - start,
                                      .tid = is_summed ? import->thread->tid : 0,
                                      .unfinished = unfinished});
}

// Returns the last of them.
static struct arena_traced_call add_ring(const struct call_import *import,
                                         const struct call_tables *tables, uint64_t end) {
    const struct call_thread *shared = &tables->threads[import->thread->slot];
    uint64_t first = MIN(LOAD(shared->first_traced), end);
    uint32_t block = LOAD(shared->trace);
    struct arena_traced_call last = {0};
    if (first == end || block > CALL_BLOCKS - TRACE_BLOCKS)
        return last;
    struct arena_traced_call *ring = zeroed(TRACE_CALLS, sizeof *ring);
    memcpy(ring, &tables->blocks[block], MIN(end, TRACE_CALLS) * sizeof *ring);
    // Those that the thread wrote over meanwhile are lost too.
    uint64_t kept = MIN(MAX(first, excess(MAX(LOAD(shared->traced), end), TRACE_CALLS)), end);
    import->recorder->profile.calls.dropped += kept - first;
    for (; kept < end; kept++)
        add_call(import, last = ring[kept % TRACE_CALLS], false);
    free(ring);
    return last;
}

// The open calls are read once the ring's end is known, so each was still running at that end. Only
// the ring's last call can be among them too.
void trace_import(const struct call_import *import) {
    struct recorder *recorder = import->recorder;
    if (!recorder->settings.tracing)
        return;
    const struct call_tables *tables = call_tables(recorder->arena, &recorder->settings);
    uint64_t end = LOAD(tables->threads[import->thread->slot].traced);
    open_calls_t open = open_calls_read(recorder, import->thread->slot);
    struct arena_traced_call last = add_ring(import, tables, end);
    uint64_t until = MAX(import->end_ticks, last.end);
    while (open.count) {
        const struct timed_start *call = &open.items[--open.count];
        uint64_t jumped = call->word ? 0 : call->jumped;
        if (placed_call(import, call->node) && tables->nodes[call->node].trace & TRACE_KEPT &&
            !(call->node == last.node && call->ticks == last.start))
            add_call(import,
                     (struct arena_traced_call){call->node, call->ticks, jumped ? jumped : until},
                     !jumped);
    }
    VEC_FREE(open);
    keep_latest(&recorder->profile.calls);
}
