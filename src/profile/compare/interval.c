#include "profile/compare/interval.h"

#include "profile/compare/identity.h"

#include <sys/param.h>

// Rows move between snapshots, so each figure is remembered under a hash of what it belongs to.
static uint64_t mixed(uint64_t hash, uint64_t more) {
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 + more;
}

static void subtract(struct interval *interval, uint64_t owner, uint64_t field, uint64_t *value) {
    uint64_t *earlier = ROW_AT(map_at(&interval->index, owner, field), interval->earlier, 0);
    uint64_t now = *value;
    *value -= MIN(now, *earlier);
    *earlier = now;
}

static void subtract_cost(struct interval *interval, uint64_t owner, struct cost *cost) {
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (!metric_is_level(metric) && (cost->total[metric] || cost->self[metric])) {
            subtract(interval, owner, metric, &cost->self[metric]);
            subtract(interval, owner, METRICS + metric, &cost->total[metric]);
        }
    }
    cost->self_ns = MAX(cost->self_ns, cost->self_cpu_ns);
    cost->total_ns = MAX(cost->total_ns, cost->total_cpu_ns);
}

static void subtract_calls(struct interval *interval, struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    uint64_t *keys = zeroed(profile->functions.count, sizeof *keys);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        keys[i] = mixed(build_key(&profile->modules.items[function->module]), function->address);
        subtract_cost(interval, keys[i], &analysis->functions[i].cost);
    }
    VEC_EACH (edge, analysis->edges)
        subtract_cost(interval,
                      mixed(keys[edge->callee], edge->caller == NONE ? 0 : keys[edge->caller]),
                      &edge->cost);
    subtract_cost(interval, 0, &analysis->all);
    free(keys);
}

static uint64_t thread_key(const struct profile *profile, const struct thread *thread) {
    const struct process *process = &profile->processes.items[thread->process];
    uint64_t key = mixed(process->start_ns, process->pid);
    return thread->summed ? mixed(key, text_hash(thread->type ? thread->type : ""))
                          : mixed(mixed(key, thread->tid), thread->start_ns);
}

static void subtract_states(struct interval *interval, struct profile *profile) {
    VEC_EACH (thread, profile->threads)
        for (size_t state = 0; state < OS_STATES; state++)
            subtract(interval, thread_key(profile, thread), state, &thread->os_ns[state]);
    VEC_EACH (state, profile->meters.states) {
        uint64_t key = mixed(thread_key(profile, &profile->threads.items[state->thread]),
                             text_hash(state->name));
        subtract(interval, key, 0, &state->ns);
        subtract(interval, key, 1, &state->entries);
    }
}

void interval_advance(struct interval *interval, struct profile *profile,
                      struct analysis *analysis) {
    bool was_reset = analysis->all.calls < interval->calls || profile->wall_ns < interval->wall_ns;
    if (was_reset) {
        uint64_t wall_ns = interval->wall_ns;
        interval_free(interval);
        interval->wall_ns = profile->wall_ns < wall_ns ? 0 : wall_ns;
    }
    interval->ns = profile->wall_ns - interval->wall_ns;
    interval->wall_ns = profile->wall_ns;
    interval->calls = analysis->all.calls;
    subtract_calls(interval, analysis);
    subtract_states(interval, profile);
}

void interval_free(struct interval *interval) {
    map_free(&interval->index);
    VEC_FREE(interval->earlier);
    *interval = (struct interval){0};
}
