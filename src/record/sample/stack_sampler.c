// The thread that samples stacks. At each look it takes the kernel's samples, asks each thread's
// state, unwinds those that have blocked, and, where there are no events, interrupts those that
// run.
#include "record/sample/sampler_state.h"

#include "base/cpus.h"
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
    CROWD = 64, // each thread past so many counts twice there
    MANY_THREADS = 8,
    BRIEF_RUN = 100 * MICROSECOND, // between two looks
    EAGER_EVENTS = 1024, // past so many descriptors, a thread gets events only once it runs
};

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

void take_hit(struct sampler *sampler, struct sampled_thread *thread, struct stack_sample *sample,
              struct hit hit) {
    struct recorder *recorder = sampler->recorder;
    struct watched_thread *watched = thread->watched;
    if (!recorder->on || !hit.weight_ns || !is_in_life(recorder, watched, sample->at_ns))
        return;
    struct position position = hit.position =
        position_of(sampler, watched->process, sample, hit.in_kernel);
    hit.at_ns = sample->at_ns;
    if (!watched->by_position) {
        account_hit(&watched->account, hit);
    } else if (thread->by != BY_POSITION && position.node && position.in == IN_PROGRAM) {
        struct charge *line = charge_for(&thread->by_stack, position);
        line->samples++;
        line->ns[OS_RUNNING] += hit.weight_ns;
    }
}

void choose_means(struct sampler *sampler, struct sampled_thread *thread) {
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
    watched->account.period_ns = thread->by == BY_EVENTS ? events->period_ns : 0;
    watched->account.is_stopped_by_us = thread->by == BY_PTRACE;
    watched->account.view = thread->by != BY_EVENTS         ? KERNEL_BIASED
                            : events->reach == REACH_KERNEL ? KERNEL_SEEN
                                                            : KERNEL_HIDDEN;
    if (watched->account.view == KERNEL_HIDDEN)
        watched->account.kernel = stacks_named(&sampler->stacks, "[kernel]");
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

static uint64_t longest_neglect(const struct sampler *sampler) {
    return (sampler->threads.count + excess(sampler->threads.count, CROWD)) * NEGLECT_PER_THREAD;
}

static void look_at(struct sampler *sampler, struct sampled_thread *thread, uint64_t now) {
    struct watched_thread *watched = thread->watched;
    struct sampled_process *process = watched->process->sampled;
    struct time_account *account = &watched->account;
    if (thread->looked_ns == now || interrupt_awaits_stop(&sampler->interrupts, watched->task.tid))
        return;
    thread->looked_ns = now;
    thread->running = thread->has_run = false;
    if (watched->ended || process->exec_ns || is_leaving(sampler->recorder, watched->process))
        return;
    uint64_t run_ns = account->times.run_ns;
    if (thread->by != BY_EVENTS && !watched->by_position &&
        wakes_unseen(process, watched->process->pid, now))
        account->due_ns = 0;
    thread->running = watched->by_position ? account->state == OS_RUNNING
                                           : account_look(sampler->recorder, watched, now,
                                                          longest_neglect(sampler), locate_wait);
    thread->has_run = thread->by == BY_PTRACE && !watched->by_position &&
                      account->times.run_ns - run_ns > BRIEF_RUN;
    process->unexplained_ns =
        process->stirs ? 0 : process->unexplained_ns - (int64_t)(account->times.run_ns - run_ns);
    if (watched->ended && watched->task.tid == watched->process->pid)
        process->has_leader = false;
    if (thread->by == BY_NOTHING_YET && sampler->ready && !watched->ended)
        choose_means(sampler, thread);
    if ((thread->by == BY_PTRACE || thread->by == BY_POSITION) && !thread->running &&
        account->times.turns != thread->looked_turns) {
        thread->looked_turns = account->times.turns;
        exposure_add(&process->exposure, &thread->exposed, &watched->task);
        if (!thread->unfinishable)
            thread->unfinishable = unfinishable_call(watched->task.tid, &watched->task.call);
    }
}

// Where threads take turns, the one that this sampler has displaced soon goes on elsewhere, and has
// blocked by the end of a look.
static void interrupt_at_once(struct sampler *sampler, uint64_t now) {
    VEC_EACH (thread, sampler->threads) {
        struct task *task = &thread->watched->task;
        struct task_status status;
        if (!thread->has_run || interrupt_is_pending(&sampler->interrupts, task->tid) ||
            !task_read_status(task, &status) || status.state != 'R')
            continue;
        look_at(sampler, thread, now);
        if (thread->running && thread->has_run)
            interrupt_thread(sampler, thread);
    }
}

static uint64_t own_cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

// Returns whether any thread runs, or has run since the last look.
static bool look(struct sampler *sampler) {
    struct recorder *recorder = sampler->recorder;
    take_catches_of_finished(sampler);
    sampler->find_threads(recorder);
    uint64_t start = own_cpu_ns();
    collect_events(sampler);
    sampler->collecting_ns = own_cpu_ns() - start;
    uint64_t now = now_ns();
    adjust_events(sampler, now);
    if (sampler->is_crowded && now - LOAD(sampler->newest_ns) > EAGER_FOR &&
        may_interrupt(sampler, now) && !has_unread_warning(sampler))
        interrupt_at_once(sampler, now);
    bool running = false;
    size_t busy = 0;
    VEC_EACH (thread, sampler->threads) {
        look_at(sampler, thread, now);
        running |= thread->running || thread->has_run;
        busy += thread->has_run;
    }
    sampler->is_crowded = busy > 1 && busy > allowed_cpus();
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
        bool spins = false;
        if (take_lock(sampler)) {
            sampler->ready = true;
            idle_looks = !recorder->finished && look(sampler) ? 0 : idle_looks + 1;
            cpu = find_elusive(sampler);
            spins = interrupts_hold_any(&sampler->interrupts) && !sampler->is_crowded &&
                    runs_only_elsewhere(sampler);
            recorder_unlock(recorder);
        }
        if (cpu >= 0 && !interrupts_hold_any(&sampler->interrupts))
            visit_cpu(cpu);
        // Rest would spare none of the unwinding, and deep stacks must be read before they change.
        uint64_t cost_ns = excess(own_cpu_ns() - start, sampler->collecting_ns);
        uint64_t period = period_after(sampler, idle_looks, cost_ns);
        interrupts_serve(&sampler->interrupts, now_ns() + uneven(period, &noise), spins);
    }
    return NULL;
}
