#include "record/sample/sampler.h"

#include "base/ticks.h"
#include "record/sample/time_account.h"
#include "record/tracker.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_CPUS = CPU_SETSIZE,
    IDLE_PERIOD = 16 * MILLISECOND,
    IDLE_PER_THREAD = 100 * MICROSECOND,
    PATIENT_LOOKS = 8,
    LONGEST_EXIT = 20 * MILLISECOND
};

struct sampler {
    struct recorder *recorder;
    int cpu;
    uint32_t adoptions; // a futex
};

// A short run needs its samples sooner than a long one.
static uint64_t period_at(const struct recorder *recorder, uint64_t now) {
    static const struct {
        uint64_t until, period;
    } schedule[] = {{50ULL * MILLISECOND, 250ULL * MICROSECOND},
                    {2ULL * SECOND, 500ULL * MICROSECOND},
                    {UINT64_MAX, MILLISECOND}};
    if (recorder->options.rate)
        return SECOND / recorder->options.rate;
    if (recorder->settings.ticks) // samples then only tell running from waiting and from probing
        return MILLISECOND;
    size_t step = 0;
    while (now - recorder->clock.ns > schedule[step].until)
        step++;
    return schedule[step].period;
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

static void settle_on(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
    wake_promptly();
}

// The time that the kernel takes to end or replace a process is no function's. An exit that is long
// past was that of a child of vfork.
static bool is_leaving(const struct recorder *recorder, const struct watched_process *process) {
    const struct arena_process *shared = &recorder->arena->processes[process->slot];
    return LOAD(shared->in_exec) ||
           ticks_now() - LOAD(shared->exit_ticks) < clock_to_ticks(&recorder->clock, LONGEST_EXIT);
}

struct census {
    uint64_t threads;
    bool running;
};

static struct census sample_threads(const struct sampler *sampler) {
    struct recorder *recorder = sampler->recorder;
    struct census census = {0};
    uint64_t now = now_ns();
    pthread_rwlock_rdlock(&recorder->lock);
    VEC_EACH (each, recorder->threads) {
        struct watched_thread *thread = *each;
        if (LOAD(thread->cpu) != sampler->cpu || thread->ended || recorder->finished)
            continue;
        census.threads++;
        if (is_leaving(recorder, thread->process))
            continue;
        int cpu = account_sample(recorder, thread, now);
        census.running |= cpu >= 0;
        if (cpu >= 0 && cpu != sampler->cpu)
            sampler_adopt(recorder, thread, cpu);
    }
    pthread_rwlock_unlock(&recorder->lock);
    return census;
}

static void *sample(void *argument) {
    struct sampler *sampler = argument;
    struct recorder *recorder = sampler->recorder;
    settle_on(sampler->cpu);
    uint64_t noise = (uint64_t)sampler->cpu, period = 0;
    for (unsigned idle_looks = 0;;) {
        uint32_t adoptions = LOAD(sampler->adoptions);
        struct census census = sample_threads(sampler);
        if (LOAD(recorder->arena->changes) != LOAD(recorder->changes_seen)) {
            recorder_lock(recorder);
            track_changes(recorder);
            recorder_unlock(recorder);
        }
        idle_looks = census.running ? 0 : idle_looks + 1;
        if (idle_looks < PATIENT_LOOKS)
            period = period_at(recorder, now_ns());
        else if (period < IDLE_PERIOD + census.threads * IDLE_PER_THREAD)
            period += period / 2;
        // An uneven period cannot keep step with the program.
        noise = noise * 6364136223846793005 + 1442695040888963407;
        uint64_t pause = period / 2 + (noise >> 33) % period;
        struct timespec timeout = {(time_t)(pause / SECOND), (long)(pause % SECOND)};
        syscall(SYS_futex, &sampler->adoptions, FUTEX_WAIT_PRIVATE, adoptions,
                census.threads ? &timeout : NULL);
        if (LOAD(sampler->adoptions) != adoptions)
            idle_looks = 0;
    }
    return NULL;
}

void start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        _exit(1); // the program carries on, and the front says that the recorder has died
    pthread_detach(thread);
}

void sampler_adopt(struct recorder *recorder, struct watched_thread *thread, int cpu) {
    static struct sampler samplers[MOST_CPUS];
    struct sampler *sampler = &samplers[cpu %= MOST_CPUS];
    STORE(thread->cpu, cpu);
    if (__atomic_fetch_add(&sampler->adoptions, 1, __ATOMIC_SEQ_CST) == 0) {
        sampler->recorder = recorder;
        sampler->cpu = cpu;
        start_thread(sample, sampler);
    } else {
        syscall(SYS_futex, &sampler->adoptions, FUTEX_WAKE_PRIVATE, 1);
    }
}
