#include "record/sample/time_account.h"

#include "base/atomics.h"
#include "record/sample/charges.h"
#include "record/sample/position.h"
#include "record/sample/system_calls.h"

#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_GAP = 100 * MILLISECOND, // one sample stands for no more running than this
    LONGEST_SWITCH = 20 * MICROSECOND,
    LONGEST_TICK = 10 * MILLISECOND,
    STATUS_EVERY = 32,
    LONGEST_NEGLECT = SECOND, // a waiting thread that stays in place is asked this often
};

// Takes up to `most` from what is owed.
static uint64_t take(int64_t *owed, int64_t most) {
    int64_t ns = MAX(MIN(*owed, most), 0);
    *owed -= ns;
    return (uint64_t)ns;
}

static uint64_t take_queueing(struct time_account *account) {
    uint64_t ns = take(&account->owed_off, account->owed_queue);
    account->owed_queue = 0;
    return ns;
}

// What a hypervisor takes is as waiting for a CPU. `doubt` stays, since the totals may be stale.
static void take_stolen(struct time_account *account, int64_t doubt) {
    uint64_t ns = take(&account->owed_off, account->stolen - doubt);
    account->stolen -= (int64_t)ns;
    account->queued_ns += account->is_stopped_by_us ? 0 : ns;
}

static bool is_waiting(const struct time_account *account) {
    return account->state > OS_RUNNABLE;
}

static bool has_had_one_turn(const struct time_account *account, const struct task_times *times) {
    return times->turns == account->times.turns + 1;
}

static bool has_stayed(const struct time_account *account, struct position position) {
    return is_waiting(account) && !account->is_traced && position.node == account->position.node &&
           position.calls == account->position.calls && position.in == account->position.in;
}

static void note_system_time(struct time_account *account, const struct task_status *status) {
    account->owed_system += (int64_t)excess(status->system_ns, account->system_ns);
    account->system_ns = MAX(account->system_ns, status->system_ns);
}

// Brings what is owed up to `now`. Without the kernel's totals, the last state is taken to have
// held.
static void accrue(const struct recorder *recorder, struct watched_thread *thread,
                   const struct task_times *times, uint64_t now) {
    struct time_account *account = &thread->account;
    int64_t elapsed = (int64_t)excess(now, account->at_ns), ran = is_waiting(account) ? 0 : elapsed;
    if (times) {
        ran = (int64_t)(times->run_ns - account->times.run_ns);
        // The kernel adds a wait in the queue only once it is over, so this may exceed `elapsed`.
        int64_t queued = (int64_t)(times->queue_ns - account->times.queue_ns);
        // With no turn but the one that a sample caused, it never blocked.
        bool never_blocked = !is_waiting(account) &&
                             (times->turns == account->times.turns ||
                              (has_had_one_turn(account, times) && (ran + queued) * 2 > elapsed));
        account->stolen = never_blocked ? account->stolen + elapsed - ran - queued : 0;
        account->owed_queue += queued;
        account->times = *times;
    }
    account->owed_cpu += ran;
    account->owed_off += elapsed - ran;
    if (is_waiting(account))
        charge(recorder, thread, account->position, account->state, account->still_at_ns,
               take(&account->owed_off, (int64_t)excess(account->still_at_ns, account->at_ns)));
    account->still_at_ns = MAX(account->still_at_ns, account->at_ns);
    account->at_ns = now;
}

// The wait that was last seen ended at some time since. If it was the only one, all the time off a
// CPU was its own; otherwise half is the best guess.
static void end_wait(const struct recorder *recorder, struct watched_thread *thread,
                     bool only_one) {
    struct time_account *account = &thread->account;
    int64_t waited = account->owed_off - account->owed_queue;
    uint64_t ns = take(&account->owed_off, only_one ? waited : waited / 2);
    charge(recorder, thread, account->position, account->state,
           MIN(account->still_at_ns + ns, account->at_ns), ns);
}

// What a look has found.
struct look {
    uint64_t now;
    struct task_times times;
    bool timed;  // the totals could be read
    bool stayed; // it is in the same wait as before
    enum os_state state;
    struct position position;
    uint64_t longest_ns; // until the next look, while it waits
};

static void book(const struct recorder *recorder, struct watched_thread *thread,
                 const struct look *look) {
    struct time_account *account = &thread->account;
    uint64_t interval = excess(look->now, account->at_ns);
    bool woke_once = has_had_one_turn(account, &look->times);
    accrue(recorder, thread, look->timed ? &look->times : NULL, look->now);
    if (!look->stayed && is_waiting(account))
        end_wait(recorder, thread, woke_once && look->state == OS_RUNNING);
    account->state = look->state;
    account->position = look->position;
    account->still_at_ns = look->now;
    account->due_ns = look->now + (look->stayed ? MIN(2 * interval, look->longest_ns) : 0);
    if (is_waiting(account)) {
        account->stolen = 0;
        charge(recorder, thread, look->position, OS_RUNNABLE, look->now, take_queueing(account));
        charge(recorder, thread, look->position, look->state, look->now,
               take(&account->owed_off, INT64_MAX));
    } else {
        account->queued_ns += take_queueing(account);
        take_stolen(account, LONGEST_TICK);
    }
}

int account_open(const struct recorder *recorder, struct watched_thread *thread) {
    struct time_account *account = &thread->account;
    struct task_status status = {0};
    struct task_times times = {0};
    task_read_status(&thread->task, &status);
    task_read_times(&thread->task, &times);
    uint64_t now = now_ns(), start = clock_monotonic(&recorder->clock, thread->start_ticks);
    account->at_ns = MIN(start, now);
    // The kernel counts from a thread's birth, which is earlier where it came through exec or
    // attach.
    uint64_t age = now - account->at_ns;
    account->times.run_ns = excess(times.run_ns, age);
    account->times.queue_ns = excess(times.queue_ns, excess(age, times.run_ns));
    account->system_ns = excess(status.system_ns, age);
    account->checked = (struct tick_check){account->times, account->system_ns, 0, 0};
    return status.cpu;
}

// Fills in the state. Returns the thread's CPU, or -1 once it has ended.
static int read_state(struct watched_thread *thread, struct look *look) {
    struct task_status status;
    if (!task_read_status(&thread->task, &status) || status.state == 'Z' || status.state == 'X') {
        thread->ended = true;
        return -1;
    }
    note_system_time(&thread->account, &status);
    thread->account.cpu = status.cpu;
    thread->account.is_traced = status.state == 't';
    look->state = status.state == 'R' ? OS_RUNNING : task_wait(&thread->task, status.state);
    return status.cpu;
}

// A thread that has had one turn, and has run or queued all the while, is the one that this sampler
// displaced. Its status, which costs more than all the rest, is then read only now and then.
static bool was_displaced(const struct time_account *account, const struct look *look) {
    const struct task_times *times = &look->times;
    uint64_t accounted =
        times->run_ns - account->times.run_ns + times->queue_ns - account->times.queue_ns;
    return look->timed && !is_waiting(account) && has_had_one_turn(account, times) &&
           times->turns % STATUS_EVERY && account->at_ns + accounted + LONGEST_SWITCH > look->now;
}

int account_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now) {
    struct time_account *account = &thread->account;
    struct look look = {.now = now,
                        .times = account->times,
                        .position = thread_position(recorder, thread),
                        .longest_ns = LONGEST_NEGLECT};
    look.stayed = has_stayed(account, look.position);
    if (look.stayed && now < account->due_ns) {
        account->still_at_ns = now;
        return -1;
    }
    look.timed = task_read_times(&thread->task, &look.times);
    look.stayed &= look.timed && look.times.run_ns == account->times.run_ns;
    look.state = look.stayed ? account->state : OS_RUNNING;
    int cpu = thread->cpu;
    if (!look.stayed && !was_displaced(account, &look) && (cpu = read_state(thread, &look)) < 0)
        return -1;
    if (look.state != OS_RUNNING) // a thread on another CPU may have moved on since it was read
        look.position = thread_position(recorder, thread);
    book(recorder, thread, &look);
    if (is_waiting(account))
        return -1;
    uint64_t rate = recorder->options.rate,
             longest = LONGEST_GAP + (rate ? 4ULL * SECOND / rate : 0);
    uint64_t ran = excess(account->times.run_ns, thread->sampled_run_ns);
    thread->sampled_run_ns = account->times.run_ns;
    if (ran || !look.timed)
        account_hit(account,
                    (struct hit){look.position, now, look.timed ? MIN(ran, longest) : MILLISECOND,
                                 is_in_system_call(recorder, look.position), false});
    charge_hits(recorder, thread, false);
    return cpu;
}

bool account_look(const struct recorder *recorder, struct watched_thread *thread, uint64_t now,
                  uint64_t longest_ns, wait_locator *locate) {
    struct time_account *account = &thread->account;
    if (is_waiting(account) && now < account->due_ns)
        return false;
    struct look look = {.now = now,
                        .times = account->times,
                        .state = account->state,
                        .position = account->position,
                        .longest_ns = longest_ns};
    look.timed = task_read_times(&thread->task, &look.times);
    look.stayed = is_waiting(account) && !account->is_traced && look.timed &&
                  look.times.turns == account->times.turns;
    if (!look.stayed && read_state(thread, &look) < 0)
        return false;
    thread->has_run |= !look.stayed;
    if (!look.stayed && look.state != OS_RUNNING && !locate(recorder, thread, &look.position))
        return true;
    book(recorder, thread, &look);
    charge_hits(recorder, thread, false);
    return !is_waiting(account);
}

void account_hit(struct time_account *account, struct hit hit) {
    VEC_PUSH(account->hits, hit);
    account->due_ns = 0;
}

void account_skip(const struct recorder *recorder, struct watched_thread *thread) {
    charge_hits(recorder, thread, true);
    thread->sampled_run_ns = thread->account.times.run_ns;
}

// Without hits, what is owed is left for the next ones.
void account_hand_over(const struct recorder *recorder, struct watched_thread *thread,
                       struct time_account *earlier) {
    struct time_account *account = &thread->account;
    if (account->hits.count)
        account_skip(recorder, thread);
    *earlier = (struct time_account){
        .charges = account->charges, .timeline = account->timeline, .samples = account->samples};
    map_free(&account->charge_of);
    account->charges = (charges_t){0};
    account->timeline = (struct timeline){0};
    account->position = (struct position){0};
    account->state = OS_RUNNING;
    account->is_stopped_by_us = false;
}

static bool is_still_waiting(const struct recorder *recorder, const struct watched_thread *thread,
                             const struct task_times *times) {
    const struct time_account *account = &thread->account;
    return thread->by_position ? has_stayed(account, thread_position(recorder, thread))
                               : is_waiting(account) && times->turns == account->times.turns;
}

// For a thread whose totals have gone with it. Without events, its last state is taken to have
// held.
static uint64_t likely_run_ns(const struct time_account *account, uint64_t elapsed) {
    if (!account->period_ns)
        return is_waiting(account) ? 0 : elapsed;
    int64_t sampled = (int64_t)account->period_ns / 2 - account->owed_cpu;
    VEC_EACH (hit, account->hits)
        sampled += (int64_t)hit->weight_ns;
    return (uint64_t)MAX(sampled, 0);
}

void account_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end) {
    struct time_account *account = &thread->account;
    struct task_times times = account->times;
    struct task_status status;
    struct task task = thread->task; // its name may be another program's by now
    uint64_t elapsed = excess(end, account->at_ns);
    uint64_t own_ns = thread->slot ? LOAD(recorder->arena->threads[thread->slot].end_cpu_ns) : 0;
    bool timed = elapsed && task_read_times(&task, &times),
         gone = !timed && (elapsed || thread->ended);
    account->is_untimed =
        !own_ns && (account->is_untimed || (gone && account->view != KERNEL_BIASED));
    if (timed && task_read_status(&task, &status))
        note_system_time(account, &status);
    if (is_still_waiting(recorder, thread, &times))
        account->still_at_ns = end;
    bool woke_once = has_had_one_turn(account, &times);
    uint64_t ran = own_ns ? excess(own_ns, account->times.run_ns)
                   : gone ? likely_run_ns(account, elapsed)
                          : times.run_ns - account->times.run_ns;
    // The last totals may have been stale, and a process that has ended went on running while the
    // kernel took it apart.
    uint64_t stale = (uint64_t)MIN(MAX(account->owed_off, 0), LONGEST_TICK);
    times.run_ns = account->times.run_ns + MIN(ran, elapsed + stale);
    accrue(recorder, thread, &times, account->at_ns + elapsed);
    if (gone) // it may have blocked
        account->stolen = 0;
    if (is_waiting(account))
        end_wait(recorder, thread, woke_once);
    account->queued_ns += take_queueing(account);
    take_stolen(account, 0);
    charge_hits(recorder, thread, true);
    charge(recorder, thread, (struct position){0}, is_waiting(account) ? account->state : OS_OTHER,
           account->at_ns, take(&account->owed_off, INT64_MAX));
}

void account_clear(struct time_account *account) {
    VEC_FREE(account->hits);
    VEC_FREE(account->charges);
    map_free(&account->charge_of);
    timeline_clear(&account->timeline);
    memset(account->os_ns, 0, sizeof account->os_ns);
    memset(account->ns_in, 0, sizeof account->ns_in);
    account->unobserved_ns = account->samples = 0;
}
