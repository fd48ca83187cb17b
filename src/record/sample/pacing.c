// When the samplers look.
#include "record/sample/sampler_state.h"

#include "base/ticks.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LONGEST_EXIT = 20 * MILLISECOND };

uint64_t sampling_period(const struct recorder *recorder, enum sample_source source) {
    static const struct {
        uint64_t until_ms;
        uint32_t period_us[SAMPLE_SOURCES];
    } schedule[] = {
        {50, {499, 500, 250}}, {2000, {499, 1000, 500}}, {UINT64_MAX, {997, 1500, 1000}}};
    if (recorder->options.rate)
        return SECOND / recorder->options.rate;
    if (recorder->settings.ticks) // samples then only tell running from waiting and from probing
        return MILLISECOND;
    bool cheap_from_start = recorder->options.no_probes || recorder->options.target;
    size_t step = cheap_from_start ? COUNT_OF(schedule) - 1 : 0;
    while (excess(now_ns(), recorder->clock.ns) / MILLISECOND > schedule[step].until_ms)
        step++;
    return (uint64_t)schedule[step].period_us[source] * MICROSECOND;
}

uint64_t uneven(uint64_t period, uint64_t *noise) {
    *noise = *noise * 6364136223846793005 + 1442695040888963407;
    return period / 2 + (*noise >> 33) % period;
}

// The scheduler lets a thread that asks for short turns take the CPU as soon as it wakes.
void wake_promptly(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes,
                    .nice = nice(0),
                    .runtime = 100ULL * MICROSECOND}; // see sched_setattr(2)
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    prctl(PR_SET_TIMERSLACK, 1);
}

void visit_cpu(int cpu) {
    cpu_set_t allowed, one;
    if (cpu == sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        !CPU_ISSET((size_t)cpu, &allowed))
        return;
    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

// An exit that is long past was that of a child of vfork.
bool is_leaving(const struct recorder *recorder, const struct watched_process *process) {
    const struct arena_process *shared = &recorder->arena->processes[process->slot];
    return process->slot &&
           (LOAD(shared->in_exec) || ticks_now() - LOAD(shared->exit_ticks) <
                                         clock_to_ticks(&recorder->clock, LONGEST_EXIT));
}
