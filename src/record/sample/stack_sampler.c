// The thread that samples stacks. At each look it takes the kernel's samples, asks each thread's
// state, unwinds those that have blocked, and, where there are no events, interrupts those that
// run.
#include "record/sample/sampler_state.h"

#include "process/tracee.h"
#include "record/sample/charges.h"

#include <sys/param.h>

enum {
    EAGER_FOR = 20 * MILLISECOND, // after a new thread, which may be a short one
    IDLE_LOOKS = 20,
    IDLE_PERIOD = 8 * MILLISECOND,
    LONGEST_PERIOD = 12 * MILLISECOND, // short of filling a ring
    REST = 8,        // with much to do, it rests this many times as long as a look took
    LONG_REST = 32,  // the same under events, unless threads are starting
    IDLE_REST = 128, // and while nothing runs
    SLOW_EVENTS = 900 * MICROSECOND, // at this period a ring lasts twice as long
    NEGLECT_PER_THREAD = 600 * MICROSECOND,
    MANY_THREADS = 8,
    BRIEF_RUN = 100 * MICROSECOND, // between two looks
    EAGER_EVENTS = 1024, // past so many descriptors, a thread gets events only once it runs
    LONGEST_GAP = 100 * MILLISECOND, // one interrupt stands for no more running than this
    LONGEST_WAY_GIVEN = 5,           // seconds
};

#define SIGNAL_HARM "under ptrace a signal that it ignores could break another thread's wait"

static struct position position_of(struct sampler *sampler, struct watched_process *process,
                                   struct stack_sample *sample, bool in_kernel) {
    struct sampled_process *sampled = process->sampled;
    bool in_exec = process->slot && process->pid != sampler->exec_pid &&
                   LOAD(sampler->recorder->arena->processes[process->slot].in_exec);
    sampled->code.space.frozen = in_exec || sampled->exec_ns;
    if (sampled->has_leader) // the thread itself may have ended
        sample->tid = process->pid;
    return stacks_position(&sampler->stacks, process, &sampled->code, sample, in_kernel);
}

// Whether a sample is of the program that the thread is known to run, and no earlier or later one.
static bool is_in_life(const struct recorder *recorder, const struct watched_thread *thread,
                       uint64_t at_ns) {
    const struct watched_process *process = thread->process;
    const struct arena_process *shared = &recorder->arena->processes[process->slot];
    uint64_t end_ns = process->sampled->exec_ns;
    if (is_leaving(recorder, process))
        end_ns = clock_monotonic(&recorder->clock, LOAD(shared->exit_ticks));
    return at_ns >= clock_monotonic(&recorder->clock, thread->start_ticks) &&
           (!end_ns || at_ns < end_ns);
}

// `hit` lacks only its position and its time.
static void take_hit(struct sampler *sampler, struct sampled_thread *thread,
                     struct stack_sample *sample, struct hit hit) {
    struct recorder *recorder = sampler->recorder;
    struct watched_thread *watched = thread->watched;
    if (!recorder->on || !hit.weight_ns || !is_in_life(recorder, watched, sample->at_ns))
        return;
    struct position position = hit.position =
        position_of(sampler, watched->process, sample, hit.in_kernel);
    hit.at_ns = sample->at_ns;
    if (!watched->by_position) {
        account_hit(&watched->account, hit);
    } else if (position.node && position.in == IN_PROGRAM) {
        struct charge *line = charge_for(&thread->lines, position);
        line->samples++;
        line->ns[OS_RUNNING] += hit.weight_ns;
    }
}

static void handle_event(void *argument, struct event *event) {
    struct sampler *sampler = argument;
    struct sampled_thread *thread = sampled_thread_of(sampler, event->sample.tid);
    if (!thread)
        return;
    struct watched_process *process = thread->watched->process;
    if (event->kind == EVENT_SAMPLE && event->period_ns == HURRIED_PERIOD)
        thread->hurried_ns = event->sample.at_ns;
    else if (event->kind == EVENT_SAMPLE &&
             event->sample.at_ns < thread->hurried_ns + 2UL * HURRIED_PERIOD)
        return; // its time has been sampled once already
    if (event->kind == EVENT_SAMPLE)
        take_hit(sampler, thread, &event->sample,
                 (struct hit){.weight_ns = event->period_ns, .in_kernel = event->in_kernel});
    else if (event->kind == EVENT_NEW_CODE)
        process->sampled->code.space.stale = true;
    else if (!process->slot && !process->sampled->exec_ns &&
             event->sample.at_ns > clock_monotonic(&sampler->recorder->clock, process->start_ticks))
        process->sampled->exec_ns = event->sample.at_ns;
}

void collect_events(struct sampler *sampler) {
    if (sampler->ready)
        events_drain(&sampler->events, handle_event, sampler);
}

static bool locate_wait(const struct recorder *recorder, struct watched_thread *thread,
                        struct position *position) {
    struct stack_sample sample = {.tid = thread->task.tid, .at_ns = now_ns()};
    struct task_times before = {0}, after = {0};
    uint64_t *values = sample.registers.values;
    *position = (struct position){0};
    task_read_times(&thread->task, &before);
    enum task_place place =
        task_read_place(&thread->task, &values[DWARF_PC], &values[DWARF_STACK_POINTER]);
    if (place != PLACE_KNOWN)
        return place == PLACE_HIDDEN;
    sample.registers.known = 1U << DWARF_PC | 1U << DWARF_STACK_POINTER;
    *position = position_of(recorder->sampler, thread->process, &sample, true);
    task_read_times(&thread->task, &after);
    return after.turns == before.turns;
}

// A process's own clock shows cheaply whether any of its many threads has run unseen.
static bool wakes_unseen(struct sampled_process *process, uint32_t pid, uint64_t now) {
    if (process->threads < MANY_THREADS || process->checked_ns == now)
        return process->checked_ns == now && process->stirs;
    uint64_t cpu_ns = process_cpu_ns(pid);
    process->unexplained_ns += (int64_t)(cpu_ns - process->cpu_ns);
    process->cpu_ns = cpu_ns;
    process->checked_ns = now;
    process->stirs = process->unexplained_ns > 0;
    return process->stirs;
}

static void choose_means(struct sampler *sampler, struct sampled_thread *thread) {
    struct watched_thread *watched = thread->watched;
    struct events *events = &sampler->events;
    bool inherited = events_is_covered(events, watched->task.tid);
    if (!inherited && !thread->running && events->opened.count > EAGER_EVENTS)
        return;
    thread->by = inherited || (events->rings.count && events_cover(events, watched->task.tid))
                     ? BY_EVENTS
                 : sampler->sources.ptrace ? BY_PTRACE
                                           : BY_NOTHING;
    if (watched->by_position)
        return;
    if (!inherited && thread->by == BY_EVENTS)
        account_skip(sampler->recorder, watched);
    watched->account.is_stopped_by_us = thread->by == BY_PTRACE;
    watched->account.view = thread->by != BY_EVENTS         ? KERNEL_BIASED
                            : events->reach == REACH_KERNEL ? KERNEL_SEEN
                                                            : KERNEL_HIDDEN;
    if (watched->account.view == KERNEL_HIDDEN)
        watched->account.kernel = stacks_named(&sampler->stacks, "[kernel]");
}

static void look_at(struct sampler *sampler, struct sampled_thread *thread, uint64_t now) {
    struct watched_thread *watched = thread->watched;
    struct sampled_process *process = watched->process->sampled;
    struct time_account *account = &watched->account;
    if (interrupt_is_pending(&sampler->interrupts, watched->task.tid))
        return;
    thread->running = thread->has_run = false;
    if (watched->ended || process->exec_ns || is_leaving(sampler->recorder, watched->process))
        return;
    uint64_t run_ns = account->times.run_ns, turns = account->times.turns;
    if (thread->by != BY_EVENTS && !watched->by_position &&
        wakes_unseen(process, watched->process->pid, now))
        account->due_ns = 0;
    thread->running = watched->by_position
                          ? account->state == OS_RUNNING
                          : account_look(sampler->recorder, watched, now,
                                         sampler->threads.count * NEGLECT_PER_THREAD, locate_wait);
    thread->has_run = thread->by == BY_PTRACE && !watched->by_position &&
                      account->times.run_ns - run_ns > BRIEF_RUN;
    process->unexplained_ns =
        process->stirs ? 0 : process->unexplained_ns - (int64_t)(account->times.run_ns - run_ns);
    if (watched->ended && watched->task.tid == watched->process->pid)
        process->has_leader = false;
    if (thread->by == BY_NOTHING_YET && sampler->ready && !watched->ended)
        choose_means(sampler, thread);
    if (thread->by == BY_PTRACE && !thread->running && !watched->by_position &&
        account->times.turns != turns)
        exposure_add(&process->exposure, &thread->exposed, &watched->task);
}

static void take_catches(struct sampler *sampler) {
    VEC_EACH (caught, sampler->interrupts.catches) {
        struct sampled_thread *thread = sampled_thread_of(sampler, caught->sample.tid);
        if (!thread)
            continue;
        struct watched_thread *watched = thread->watched;
        uint64_t weight_ns = sampling_period(sampler->recorder, SOURCE_PTRACE);
        if (!watched->by_position) {
            weight_ns = MIN(excess(watched->account.times.run_ns, watched->sampled_run_ns),
                            LONGEST_GAP + 4 * weight_ns);
            watched->sampled_run_ns = watched->account.times.run_ns;
        }
        watched->process->sampled->exposure.seen |= caught->ignored;
        caught->sample.copy = caught->stack;
        thread->last_in_kernel = caught->in_kernel;
        take_hit(sampler, thread, &caught->sample,
                 (struct hit){.weight_ns = weight_ns,
                              .in_kernel = caught->in_kernel,
                              .doubtful = caught->was_queued});
    }
    sampler->interrupts.catches.count = 0;
    if (sampler->interrupts.spoiled_exec)
        profile_note(&sampler->recorder->profile,
                     "Process %u ran a program that cannot be read, during a sample by ptrace. If "
                     "that is set-user-id, it did not get its rights.",
                     sampler->interrupts.spoiled_exec);
    sampler->interrupts.spoiled_exec = 0;
}

// A thread that was woken stands in its system call for as long as it queues for a CPU, and is left
// alone until it has run for a while. The total of one that is on a CPU may be stale.
static bool is_worth_interrupting(const struct sampler *sampler,
                                  const struct sampled_thread *thread) {
    const struct watched_thread *watched = thread->watched;
    return thread->running && !interrupt_is_pending(&sampler->interrupts, watched->task.tid) &&
           (watched->by_position || !thread->last_in_kernel ||
            excess(watched->account.times.run_ns, watched->sampled_run_ns) * 2 >=
                sampling_period(sampler->recorder, SOURCE_PTRACE));
}

// Returns why the thread cannot be interrupted, or NULL.
static const char *interrupt(struct sampler *sampler, struct sampled_thread *thread) {
    struct watched_thread *watched = thread->watched;
    struct sampled_process *process = watched->process->sampled;
    if (thread->by == BY_NOTHING)
        return "nor is ptrace";
    if (!process->judged && !watched->process->slot)
        process->harm = interrupts_would_harm(watched->task.tid);
    process->judged = true;
    if (process->harm)
        return process->harm;
    if (exposure_forbids_stop(&process->exposure, &thread->exposed, &watched->task))
        return watched->process->slot ? SIGNAL_HARM ". Try --sampler probes" : SIGNAL_HARM;
    if (is_leaving(sampler->recorder, watched->process))
        return NULL;
    return interrupt_begin(&sampler->interrupts, watched->task.tid, watched->account.times.turns);
}

static void interrupt_running(struct sampler *sampler) {
    VEC_EACH (thread, sampler->threads) {
        if (thread->by < BY_PTRACE || !is_worth_interrupting(sampler, thread))
            continue;
        const struct task *task = &thread->watched->task;
        const char *refusal = interrupt(sampler, thread);
        if (refusal && !tracee_is_ending((pid_t)task->tid))
            profile_note(&sampler->recorder->profile,
                         "%s lacks samples: perf_event_open is not %s here, and %s.", task->name,
                         sampler->recorder->options.source_chosen ? "used" : "allowed", refusal);
    }
}

// Attaching needs ptrace first.
static bool may_interrupt(struct sampler *sampler, uint64_t now) {
    const struct recorder *recorder = sampler->recorder;
    if (now - sampler->way_given_ns > (uint64_t)LONGEST_WAY_GIVEN * SECOND)
        sampler->ways_given = 0;
    return recorder->on && !sampler->holds_off && !sampler->ways_given &&
           (recorder->root_pid || !recorder->options.target);
}

// A new thread has its first event after a whole period. So while many end sooner, they get
// events that come faster.
static void adjust_events(struct sampler *sampler, uint64_t now) {
    enum { MANY_BRIEF = 32, BRIEF_SPAN = 200 * MILLISECOND };
    if (sampler->brief_threads >= MANY_BRIEF)
        sampler->hurried_until_ns = now + BRIEF_SPAN;
    if (sampler->brief_threads >= MANY_BRIEF || now - sampler->brief_since_ns > BRIEF_SPAN) {
        sampler->brief_threads = 0;
        sampler->brief_since_ns = now;
    }
    if (now >= sampler->hurried_until_ns)
        events_relax(&sampler->events);
    else if (sampler->events.last_starter && !sampler->recorder->options.rate)
        events_hurry(&sampler->events, sampler->events.last_starter);
}

// Where the sampler takes the CPU from a server's client, the server has run out of work by the
// time it is looked at. From the server's own CPU it is caught at work. Returns that CPU, or -1.
static int find_elusive(const struct sampler *sampler) {
    uint64_t most = sampling_period(sampler->recorder, SOURCE_PTRACE);
    int cpu = -1;
    VEC_EACH (thread, sampler->threads) {
        const struct watched_thread *watched = thread->watched;
        uint64_t missed = excess(watched->account.times.run_ns, watched->sampled_run_ns);
        if (thread->has_run && !thread->running && missed > most) {
            most = missed;
            cpu = watched->account.cpu;
        }
    }
    return cpu;
}

static uint64_t own_cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

// Returns whether any thread runs, or has run since the last look.
static bool look(struct sampler *sampler) {
    struct recorder *recorder = sampler->recorder;
    sampler->find_threads(recorder);
    uint64_t start = own_cpu_ns();
    collect_events(sampler);
    sampler->collecting_ns = own_cpu_ns() - start;
    uint64_t now = now_ns();
    adjust_events(sampler, now);
    bool running = false;
    VEC_EACH (thread, sampler->threads) {
        look_at(sampler, thread, now);
        running |= thread->running || thread->has_run;
    }
    take_catches(sampler);
    stacks_read_ahead(&sampler->stacks);
    if (may_interrupt(sampler, now))
        interrupt_running(sampler);
    return running;
}

static uint64_t period_after(const struct sampler *sampler, unsigned idle_looks, uint64_t cost_ns) {
    const struct recorder *recorder = sampler->recorder;
    bool by_events = sampler->events.rings.count;
    uint64_t period = sampling_period(recorder, by_events ? SOURCE_EVENTS : SOURCE_PTRACE);
    if (by_events) // looks then only find waits, threads and children
        period = MIN(2 * period, IDLE_PERIOD);
    bool settled = now_ns() - LOAD(sampler->newest_ns) > EAGER_FOR;
    bool fills_slowly = !by_events || sampler->events.period_ns > SLOW_EVENTS;
    if (idle_looks > IDLE_LOOKS && settled)
        period = MAX(MAX(period, IDLE_PERIOD),
                     MIN(cost_ns * IDLE_REST, (fills_slowly ? 2UL : 1UL) * LONGEST_PERIOD));
    uint64_t rest = cost_ns * (by_events && settled && !recorder->options.rate ? LONG_REST : REST);
    return recorder->options.rate && !by_events ? period : MAX(period, MIN(rest, LONGEST_PERIOD));
}

// While it holds a thread it waits for nothing else, not even the lock.
static bool take_lock(struct sampler *sampler) {
    if (interrupts_hold_any(&sampler->interrupts))
        return pthread_rwlock_trywrlock(&sampler->recorder->lock) == 0;
    recorder_lock(sampler->recorder);
    return true;
}

void *sample_stacks(void *argument) {
    struct sampler *sampler = argument;
    struct recorder *recorder = sampler->recorder;
    wake_promptly();
    if (sampler->sources.reach)
        events_open(&sampler->events, sampler->sources.reach,
                    sampling_period(recorder, SOURCE_EVENTS));
    uint64_t noise = 0;
    for (unsigned idle_looks = 0;;) {
        uint64_t start = own_cpu_ns();
        int cpu = -1;
        if (take_lock(sampler)) {
            sampler->ready = true;
            idle_looks = !recorder->finished && look(sampler) ? 0 : idle_looks + 1;
            cpu = find_elusive(sampler);
            recorder_unlock(recorder);
        }
        if (cpu >= 0 && !interrupts_hold_any(&sampler->interrupts))
            visit_cpu(cpu);
        // Rest would spare none of the unwinding, and deep stacks must be read before they change.
        uint64_t cost_ns = excess(own_cpu_ns() - start, sampler->collecting_ns);
        uint64_t period = period_after(sampler, idle_looks, cost_ns);
        interrupts_serve(&sampler->interrupts, now_ns() + uneven(period, &noise));
    }
    return NULL;
}
