#include "record/calls/call_tables.h"

#include "process/tracee.h"
#include "protocol/calls.h"
#include "protocol/plan.h"
#include "record/calls/open_calls.h"
#include "record/calls/recent_time.h"

#include <linux/seccomp.h>
#include <string.h>
#include <unistd.h>

static struct call_tables *tables_of(const struct recorder *recorder) {
    return call_tables(recorder->arena, &recorder->settings);
}

void calls_choose_settings(const struct record_options *options, struct arena_settings *settings) {
    settings->tracing = options->traced.count;
    settings->arguments = options->arguments;
    settings->call_details = options->timed.count || settings->tracing;
    settings->extension_size += call_tables_size(settings);
}

void calls_add_module(struct recorder *recorder, const struct planned *planned) {
    const struct plan *plan = planned->plan;
    const struct plan_function *functions = PLAN_TABLE(plan, functions);
    for (uint32_t i = 0;
         recorder->settings.call_details && !planned->refused && i < plan->functions.count; i++) {
        uint32_t flags = functions[i].flags;
        if (flags & (PLAN_TIMED | PLAN_TRACE_ROOT))
            tables_of(recorder)->choices[(planned->first + i) % ARENA_FUNCTIONS] =
                (flags & PLAN_TIMED ? CHOICE_TIMED : 0) |
                (flags & PLAN_TRACE_ROOT ? CHOICE_TRACED : 0);
        if (flags & PLAN_TIMED_WITHIN)
            STORE(tables_of(recorder)->lacks_exits, true);
    }
}

// A filter that we run under too, as in a container, lets us read memory, and so lets the program.
// Old kernels do not count filters, and there any may be the program's own.
static bool is_sandboxed(pid_t tid) {
    long filters = tracee_status(tid, "Seccomp_filters");
    return tracee_status(tid, "Seccomp") != SECCOMP_MODE_DISABLED &&
           (!filters || filters > tracee_status(getpid(), "Seccomp_filters"));
}

void calls_add_program(struct recorder *recorder, uint32_t pid, uint32_t image) {
    if (!recorder->settings.arguments)
        return;
    tids_t tids = tracee_list_threads((pid_t)pid);
    bool allowed = tids.count;
    VEC_EACH (tid, tids)
        allowed &= !is_sandboxed(*tid);
    VEC_FREE(tids);
    STORE(tables_of(recorder)->may_copy[image % CALL_IMAGES], allowed);
    if (!allowed)
        profile_note(&recorder->profile,
                     "A program has a seccomp filter, so --args could not copy its strings.");
}

void calls_reset(struct recorder *recorder) {
    recorder->profile.slowest.count = 0;
    calls_free(&recorder->profile.calls);
    if (!recorder->settings.call_details)
        return;
    EACH_THREAD (thread, recorder) {
        struct call_thread *shared = &tables_of(recorder)->threads[(*thread)->slot];
        shared->first_traced = LOAD(shared->traced);
    }
}

void calls_end_thread(struct recorder *recorder, const struct watched_thread *thread) {
    if (!recorder->settings.call_details)
        return;
    struct call_thread *shared = &tables_of(recorder)->threads[thread->slot];
    recent_time_clear(thread->slot);
    open_calls_clear(recorder, thread->slot);
    shared->traced = shared->first_traced = 0;
    for (size_t i = 0; i < CALL_LEVELS; i++)
        shared->open[i].start = 0;
    for (size_t i = 0; i < SLOWEST_CALLS; i++)
        shared->details[i].start = 0;
    for (size_t i = 0; i < NODE_LISTS; i++)
        shared->lists[i] = (struct node_list){.blocks = shared->lists[i].blocks};
}

void calls_forget_process(struct recorder *recorder, uint32_t slot) {
    const struct arena *arena = recorder->arena;
    const struct arena_settings *settings = &recorder->settings;
    size_t chunks = at_most(LOAD(arena->chunk_pool.used), arena_node_count(settings) / CHUNK_NODES);
    for (size_t chunk = 1; settings->call_details && chunk < chunks; chunk++) {
        if (LOAD(arena->chunk_owners[chunk]) != slot)
            continue;
        struct call_tables *tables = tables_of(recorder);
        size_t first = chunk * CHUNK_NODES;
        memset(&tables->nodes[first], 0, CHUNK_NODES * sizeof *tables->nodes);
        for (unsigned level = 0; level < CALL_LEVELS; level++)
            memset(call_figures_seen(tables, settings, level) + first, 0,
                   CHUNK_NODES * sizeof(struct node_figures));
    }
}
