// Samples the position that probes keep, with one thread for each CPU in use. That takes the CPU
// from the program for an instant, and so sees every store that the program has made; from another
// CPU it would see them late.
#include "record/sample/sampler_state.h"

#include <linux/futex.h>
#include <sched.h>
#include <unistd.h>

enum {
    MOST_CPUS = CPU_SETSIZE,
    IDLE_PERIOD = 16 * MILLISECOND,
    IDLE_PER_THREAD = 100 * MICROSECOND,
    PATIENT_LOOKS = 8,
};

struct cpu_sampler {
    struct sampler *sampler;
    int cpu;
    uint32_t adoptions; // a futex
};

static void settle_on(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
    wake_promptly();
}

static void *sample_positions(void *argument);

// Gives a thread to a CPU's sampler, and starts or wakes that.
static void adopt(struct sampler *sampler, struct watched_thread *thread, int cpu) {
    static struct cpu_sampler samplers[MOST_CPUS];
    struct cpu_sampler *own = &samplers[cpu %= MOST_CPUS];
    STORE(thread->cpu, cpu);
    if (FETCH_ADD(own->adoptions, 1) == 0) {
        own->sampler = sampler;
        own->cpu = cpu;
        start_thread(sample_positions, own);
    } else {
        syscall(SYS_futex, &own->adoptions, FUTEX_WAKE_PRIVATE, 1);
    }
}

struct census {
    uint64_t threads;
    bool running;
};

static struct census sample_threads(const struct cpu_sampler *own) {
    struct recorder *recorder = own->sampler->recorder;
    struct census census = {0};
    pthread_rwlock_rdlock(&recorder->lock);
    uint64_t now = now_ns();
    EACH_THREAD (each, recorder) {
        struct watched_thread *thread = *each;
        if (!thread->by_position || LOAD(thread->cpu) != own->cpu || thread->ended ||
            recorder->finished)
            continue;
        census.threads++;
        if (is_leaving(recorder, thread->process))
            continue;
        int cpu = account_sample(recorder, thread, now);
        census.running |= cpu >= 0;
        if (cpu >= 0 && cpu != own->cpu)
            adopt(own->sampler, thread, cpu);
    }
    pthread_rwlock_unlock(&recorder->lock);
    return census;
}

static void *sample_positions(void *argument) {
    struct cpu_sampler *own = argument;
    struct recorder *recorder = own->sampler->recorder;
    settle_on(own->cpu);
    uint64_t noise = (uint64_t)own->cpu, period = 0;
    uint32_t changes = 0;
    for (unsigned idle_looks = 0;;) {
        uint32_t adoptions = LOAD(own->adoptions);
        struct census census = sample_threads(own);
        if (LOAD(recorder->arena->changes) != changes) {
            changes = LOAD(recorder->arena->changes);
            recorder_lock(recorder);
            own->sampler->find_threads(recorder);
            recorder_unlock(recorder);
        }
        idle_looks = census.running ? 0 : idle_looks + 1;
        if (idle_looks < PATIENT_LOOKS)
            period = sampling_period(recorder, SOURCE_PROBES);
        else if (period < IDLE_PERIOD + census.threads * IDLE_PER_THREAD)
            period += period / 2;
        uint64_t pause = uneven(period, &noise);
        struct timespec timeout = {(time_t)(pause / SECOND), (long)(pause % SECOND)};
        syscall(SYS_futex, &own->adoptions, FUTEX_WAIT_PRIVATE, adoptions,
                census.threads ? &timeout : NULL);
        if (LOAD(own->adoptions) != adoptions)
            idle_looks = 0;
    }
    return NULL;
}

void position_sampler_begin(struct sampler *sampler, struct watched_thread *thread, int cpu) {
    thread->by_position = true;
    sampler->recorder->profile.sample_sources |= 1U << SOURCE_PROBES;
    adopt(sampler, thread, cpu);
}
