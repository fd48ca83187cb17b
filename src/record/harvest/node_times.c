#include "record/harvest/node_times.h"

#include "record/counter.h"
#include "record/harvest/probe_costs.h"
#include "record/harvest/unseen_waits.h"
#include "record/sample/charges.h"

#include <sys/param.h>

static uint64_t in_units(const struct recorder *recorder, uint64_t ns) {
    return recorder->settings.ticks ? clock_to_ticks(&recorder->clock, ns) : ns;
}

uint64_t waiting_of(const struct recorder *recorder, const struct charge *charge) {
    uint64_t waiting = 0;
    for (enum os_state state = OS_RUNNABLE; state < OS_STATES; state++)
        waiting += charge->ns[state];
    return recorder->options.clock <= PROFILE_TICKS ? waiting : 0;
}

void add_sampled_time(struct recorder *recorder, uint32_t number, const struct charge *charge) {
    struct node *node = &recorder->profile.nodes.items[number];
    uint64_t waiting = waiting_of(recorder, charge);
    node->samples += charge->samples;
    node->self += in_units(recorder, charge->ns[OS_RUNNING] + waiting + charge->overhead);
    node->waiting += in_units(recorder, waiting);
    node->overhead += in_units(recorder, charge->overhead);
}

void add_probed_times(struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits, const uint32_t *placed, uint32_t root) {
    struct node *nodes = recorder->profile.nodes.items;
    uint64_t *costs = recorder->settings.ticks ? probe_costs(recorder, thread, visits) : NULL;
    for (size_t i = 0; thread->by_position && i < visits->count; i++) {
        const struct visit *visit = &visits->items[i];
        const struct charge *charge = charge_of_node(thread, visit->node);
        if (placed[i] != NONE && charge && !costs)
            add_sampled_time(recorder, placed[i], charge);
        if (placed[i] == NONE || !costs)
            continue;
        struct node *node = &nodes[placed[i]];
        node->self += visit->ticks;
        node->overhead += costs[i];
        node->samples += charge ? charge->samples : 0;
        node->waiting +=
            charge ? MIN(in_units(recorder, waiting_of(recorder, charge)), visit->ticks) : 0;
    }
    if (costs && thread->by_position)
        add_unseen_waits(recorder, thread, visits, placed);
    if (costs) {
        nodes[root].self += tree_runtime_ticks(recorder, thread);
        nodes[root].overhead += tree_runtime_ticks(recorder, thread);
    }
    free(costs);
}

uint64_t unobserved_of(const struct recorder *recorder, const struct watched_thread *thread) {
    return recorder->settings.ticks && thread->slot ? 0 : thread->account.unobserved_ns;
}

void finish_times(struct recorder *recorder) {
    recorder->profile.ticks_per_second = in_units(recorder, SECOND);
    if (recorder->settings.ticks && !counter_is_invariant())
        profile_note(&recorder->profile,
                     "This CPU's cycle counter changes its rate, so times under --clock ticks are "
                     "estimates.");
}
