#include "profile/idle.h"

#include <string.h>
#include <sys/param.h>

enum { LEAST_GROUP = 3 };

// Start-up waits for whatever its first thread waits for.
static bool leads_start_up(const struct profile *profile, const struct thread *thread) {
    return profile->boot.count && thread->tid == profile->processes.items[thread->process].pid;
}

struct idle_threads idle_threads_of(const struct analysis *analysis, double share) {
    const struct profile *profile = analysis->profile;
    struct idle_threads idle = {.is_idle = zeroed(profile->threads.count, sizeof(bool))};
    struct cost *costs = zeroed(profile->threads.count, sizeof *costs);
    uint64_t busiest = 0;
    for (const struct part *part = analysis->parts; part < analysis->parts + profile->nodes.count;
         part++) {
        if (part->node == NONE || part->thread == NONE)
            continue;
        cost_add_part(&costs[part->thread], part);
        busiest = MAX(busiest, costs[part->thread].self_cpu_ns);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        idle.is_idle[i] =
            !leads_start_up(profile, thread) &&
            (double)costs[i].self_cpu_ns < share * (double)MIN(costs[i].self_ns, busiest);
        if (!idle.is_idle[i])
            continue;
        idle.count += MAX(thread->summed, 1);
        idle.waiting_ns += costs[i].self_ns - costs[i].self_cpu_ns;
    }
    if (idle.count < LEAST_GROUP) {
        memset(idle.is_idle, 0, profile->threads.count * sizeof(bool));
        idle.count = idle.waiting_ns = 0;
    }
    free(costs);
    return idle;
}
