// A probe reads the counter last, so its cost falls to the node being left: an entry's to the
// caller, and an exit's to the callee.
#include "record/harvest/probe_costs.h"

#include "record/catalogue.h"

static bool is_timed(const struct recorder *recorder, const struct visit *visit) {
    const struct plan_function *function = catalogue_function(recorder->catalogue, visit->function);
    return function && !(function->flags & PLAN_FRAMELESS);
}

// A probe costs more among a program's own work than in the loop that measured it at the start. The
// samples that fell in probes say how much more; where there are few, the first figure prevails.
//
// The program's own instructions go on while the counter is read. Against untouched programs, they
// prove to be about a tenth of that time.
static double calibrate(const struct recorder *recorder, uint64_t sampled_ns, uint64_t probes) {
    enum { FIRST_WEIGHT = 10 * MILLISECOND };
    const double added = 0.9;
    double weight = (double)clock_to_ticks(&recorder->clock, FIRST_WEIGHT);
    double first_probes = weight * 256 / (double)(recorder->settings.read_cost + 1);
    return added * (weight + (double)clock_to_ticks(&recorder->clock, sampled_ns)) /
           (first_probes + (double)probes);
}

uint64_t *probe_costs(const struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits) {
    uint64_t entries = 0, exits = 0;
    struct map by_function = {0};
    VEC_EACH (visit, *visits) {
        uint64_t calls = is_timed(recorder, visit) ? visit->calls : 0;
        entries += calls;
        exits += visit->flags & ARENA_TAIL ? 0 : calls;
        if (calls)
            *map_at(&by_function, visit->function, 0) = (uint32_t)(visit - visits->items);
    }
    double entry = calibrate(recorder, thread->account.ns_in[IN_ENTRY_PROBE], entries);
    double exit = calibrate(recorder, thread->account.ns_in[IN_EXIT_PROBE], exits);
    uint64_t *costs = zeroed(visits->count, sizeof *costs);
    VEC_EACH (visit, *visits) {
        if (visit->parent == NONE || !is_timed(recorder, visit))
            continue;
        // Readers even costs out within a function, so any node of the real caller will do.
        bool by_parent = !visit->caller || visit->caller == visits->items[visit->parent].function;
        uint32_t caller = by_parent ? visit->parent : map_get(&by_function, visit->caller, 0);
        double to_caller =
            visit->flags & ARENA_TAIL ? entry - exit : entry; // a jump replaces an exit
        costs[visit - visits->items] += (uint64_t)((double)visit->calls * exit);
        if (caller != NONE && to_caller > 0)
            costs[caller] += (uint64_t)((double)visit->calls * to_caller);
    }
    map_free(&by_function);
    return costs;
}
