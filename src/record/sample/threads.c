// One sampled thread. The kernel's totals say how long it ran; the samples divide that up.
#include "record/sample/watcher.h"

#include "base/ticks.h"
#include "record/harvest/harvest.h"
#include "record/sample/time_account.h"

#include <string.h>
#include <sys/param.h>

enum {
    DEFAULT_RATE = 997,              // a prime, so as not to keep step with the program's timers
    LONGEST_GAP = 100 * MILLISECOND, // one interrupt stands for no more running than this
    MOST_STACK_RINGS = 64,           // half of the memory that a user may usually lock
};

static uint64_t period_of(const struct watcher *watcher) {
    uint64_t rate = watcher->recorder->options.rate;
    return SECOND / (rate ? rate : DEFAULT_RATE);
}

static bool wants_kernel(const struct watcher *watcher) {
    return watcher->recorder->options.clock != PROFILE_USER;
}

static uint64_t system_ns_of(struct sampled_thread *thread) {
    struct task_status status = {0};
    task_read_status(&thread->watched.task, &status);
    return status.system_ns;
}

void sampled_begin(struct watcher *watcher, struct subject *subject, uint32_t tid, bool newborn) {
    struct recorder *recorder = watcher->recorder;
    struct sampled_thread thread = {.watched = {.tid = tid,
                                                .process = &subject->process,
                                                .task = task_open(subject->process.pid, tid)}};
    enum event_reach reach = watcher->reach && !wants_kernel(watcher) ? REACH_USER : watcher->reach;
    events_open(&thread.events, tid, reach, period_of(watcher),
                subject->kind != SUBJECT_PROBED && watcher->stack_rings < MOST_STACK_RINGS);
    watcher->stack_rings += thread.events.with_stacks;
    struct task_times times = {0};
    task_read_times(&thread.watched.task, &times);
    thread.given_ns = times.run_ns;
    thread.given_system_ns = system_ns_of(&thread);
    thread.missed_ns = newborn ? times.run_ns : 0;
    subject->seen_cpu_ns -= times.run_ns - thread.missed_ns; // its end adds all of its time
    thread.watched.start_ticks = ticks_now() - clock_to_ticks(&recorder->clock, thread.missed_ns);
    account_open(recorder, &thread.watched);
    VEC_PUSH(subject->threads, thread);
}

static void hit(struct watcher *watcher, struct subject *subject, struct sampled_thread *thread,
                const struct sample *moment, uint64_t ns) {
    if (!watcher->recorder->on)
        return;
    uint32_t spot =
        spot_at(watcher->recorder, &watcher->places, &subject->layout, thread->watched.tid, moment);
    struct tally *tally = tally_for(&thread->hits, NONE, spot);
    tally->samples++;
    tally->ns[OS_RUNNING] += ns;
}

// What follows an exec is another program's.
void sampled_collect(struct watcher *watcher, struct subject *subject,
                     struct sampled_thread *thread) {
    struct sample moment;
    for (enum event_kind kind;
         (kind = events_next(&thread->events, &moment)) && kind != EVENT_EXEC;) {
        if (kind == EVENT_SAMPLE)
            hit(watcher, subject, thread, &moment, period_of(watcher));
        else
            subject->layout.good_until_ns = 0;
    }
}

// A thread that has been woken, or born, stands at the end of a system call for as long as it
// queues for a CPU. So calls are caught too often, and get no more than the thread's system time.
static void take_interrupt(struct watcher *watcher, struct subject *subject,
                           struct sampled_thread *thread, uint64_t run_ns) {
    const struct catch *caught = interrupt_result(&watcher->interrupts, thread->watched.tid);
    if (!caught)
        return;
    thread->given_ns = MAX(thread->given_ns, excess(run_ns, LONGEST_GAP));
    uint64_t ns = excess(run_ns, thread->given_ns);
    if (caught->in_kernel) {
        uint64_t system_ns = excess(system_ns_of(thread), thread->given_system_ns);
        ns = MIN(ns, system_ns);
        thread->given_system_ns += ns;
    }
    thread->given_ns += ns;
    if (ns && (!caught->in_kernel || wants_kernel(watcher)))
        hit(watcher, subject, thread, &caught->moment, ns);
}

static void interrupt(struct watcher *watcher, struct subject *subject, uint32_t tid) {
    struct profile *profile = &watcher->recorder->profile;
    const char *refusal = subject->judged ? NULL : interrupts_would_harm(tid);
    subject->may_interrupt |= !subject->judged && !refusal;
    subject->judged = true;
    if (subject->may_interrupt)
        refusal = interrupt_begin(&watcher->interrupts, tid);
    if (refusal)
        profile_note(profile, "%s lacks samples: perf_event_open is not allowed here, and %s.",
                     subject->threads.items->watched.task.name, refusal);
}

// For a thread that is blocked, the kernel ends this file with its stack pointer and its address.
static uint32_t waiting_spot(struct watcher *watcher, struct subject *subject,
                             const struct task *task) {
    char text[256];
    read_proc(text, sizeof text, "/proc/%u/task/%u/syscall", task->pid, task->tid);
    char *last = strrchr(text, ' '),
         *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!before)
        return SPOT_UNKNOWN;
    struct sample moment = {.address = strtoull(last, NULL, 16),
                            .stack_pointer = strtoull(before, NULL, 16)};
    sample_read_stack(&moment, task->tid);
    uint32_t spot =
        spot_at(watcher->recorder, &watcher->places, &subject->layout, task->tid, &moment);
    return spot < FIRST_SPOT ? SPOT_UNKNOWN : spot;
}

bool sampled_look(struct watcher *watcher, struct subject *subject, struct sampled_thread *thread) {
    struct watched_thread *watched = &thread->watched;
    sampled_collect(watcher, subject, thread);
    if (interrupt_is_pending(&watcher->interrupts, watched->tid))
        return true;
    struct task_times times = {0};
    bool has_run = !task_read_times(&watched->task, &times) ||
                   times.turns != watched->seen_at.calls || watched->account.state <= OS_RUNNABLE;
    take_interrupt(watcher, subject, thread, times.run_ns);
    if (has_run && subject->kind != SUBJECT_PROBED)
        watched->seen_at.node = waiting_spot(watcher, subject, &watched->task);
    watched->seen_at.calls = times.turns;
    bool running = account_sample(watcher->recorder, watched, now_ns()) >= 0;
    if (running && !thread->events.ring && watcher->recorder->on)
        interrupt(watcher, subject, watched->tid);
    return running;
}

// Where only user code may be sampled, the time that the samples lack was spent in the kernel.
static void add_kernel(struct watcher *watcher, struct sampled_thread *thread) {
    if (thread->events.past_exec) // some of that time is then the next program's
        return;
    uint64_t explained = thread->missed_ns + (thread->events.lost + 1) * period_of(watcher);
    VEC_EACH (hit, thread->hits.rows)
        explained += hit->ns[OS_RUNNING];
    uint64_t rest = excess(thread->watched.account.os_ns[OS_RUNNING], explained);
    if (rest && thread->events.ring && watcher->reach == REACH_USER && wants_kernel(watcher))
        tally_for(&thread->hits, NONE, spot_named(&watcher->places, "[kernel]"))->ns[OS_RUNNING] +=
            rest;
}

// Fits the hits to the account, and adds its waits to them. Waiting for a CPU is spread as running
// is. The event's clock also runs while a hypervisor has the CPU, so hits can exceed the total.
static void balance(struct sampled_thread *thread) {
    struct time_account *account = &thread->watched.account;
    uint64_t ran = account->os_ns[OS_RUNNING], queued = account->os_ns[OS_RUNNABLE], sampled = 0;
    VEC_EACH (hit, thread->hits.rows)
        sampled += hit->ns[OS_RUNNING];
    uint64_t whole = sampled > ran ? sampled : ran;
    VEC_EACH (hit, thread->hits.rows) {
        hit->ns[OS_RUNNABLE] = scale(queued, hit->ns[OS_RUNNING], whole);
        hit->ns[OS_RUNNING] = scale(ran, hit->ns[OS_RUNNING], whole);
    }
    VEC_EACH (charge, account->charges)
        for (enum os_state state = OS_RUNNABLE + 1; state < OS_STATES; state++)
            if (charge->ns[state])
                tally_for(&thread->hits, NONE, charge->node)->ns[state] += charge->ns[state];
}

static uint32_t add_row(struct watcher *watcher, struct sampled_thread *thread, bool ended) {
    struct recorder *recorder = watcher->recorder;
    struct time_account *account = &thread->watched.account;
    uint64_t end = ticks_now(), all = 0, placed = 0;
    account_settle(recorder, &thread->watched,
                   recorder->clock.ns + clock_since_start(&recorder->clock, end));
    add_kernel(watcher, thread);
    balance(thread);
    account->samples = 0;
    for (enum os_state state = OS_RUNNING; state < OS_STATES; state++) {
        all += account->os_ns[state];
        VEC_EACH (hit, thread->hits.rows)
            placed += hit->spot >= FIRST_SPOT ? hit->ns[state] : 0;
    }
    VEC_EACH (hit, thread->hits.rows)
        account->samples += hit->samples;
    account->unobserved_ns = excess(all, placed);
    uint32_t row = harvest_thread(recorder, &thread->watched, end, ended);
    return recorder->profile.threads.items[row].root;
}

void sampled_end(struct watcher *watcher, struct subject *subject, struct sampled_thread *thread,
                 bool ended) {
    if (ended) // a snapshot's process has no copy of the events
        sampled_collect(watcher, subject, thread);
    uint32_t root = subject->kind == SUBJECT_PROBED ? NONE : add_row(watcher, thread, ended);
    VEC_EACH (hit, thread->hits.rows) {
        if (hit->spot < FIRST_SPOT)
            continue;
        struct tally *tally = tally_for(&watcher->tallies, root, hit->spot);
        tally->samples += hit->samples;
        for (enum os_state state = OS_RUNNING; state < OS_STATES; state++)
            tally->ns[state] += hit->ns[state];
    }
    subject->seen_cpu_ns += thread->watched.account.times.run_ns;
    watcher->stack_rings -= thread->events.with_stacks;
    if (ended)
        events_close(&thread->events);
    task_close(&thread->watched.task);
    account_clear(&thread->watched.account);
    tallies_clear(&thread->hits);
}
