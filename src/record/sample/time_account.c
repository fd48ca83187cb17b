#include "record/sample/time_account.h"

#include <string.h>

enum {
    LONGEST_GAP = 100 * MILLISECOND, // one sample stands for no more running than this
    LONGEST_SWITCH = 20 * MICROSECOND,
    STATUS_EVERY = 32,
    LONGEST_NEGLECT = SECOND, // a waiting thread that stays in place is asked this often
};

static struct charge *charge_for(struct time_account *account, uint32_t node) {
    uint32_t *index = map_at(&account->charge_of, node, 0);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(account->charges, (struct charge){.node = node});
    return &account->charges.items[*index];
}

// Pays up to `most` of what is owed. Node 0 means that nobody saw where the time went.
static void pay(const struct recorder *recorder, struct time_account *account, int64_t *owed,
                int64_t most, struct position position, enum os_state state) {
    int64_t ns = *owed < most ? *owed : most;
    if (ns <= 0)
        return;
    *owed -= ns;
    if (!recorder->on)
        return;
    if (position.in == IN_PROGRAM || state <= OS_RUNNABLE) // or it waits for a plan
        account->os_ns[state] += (uint64_t)ns;
    if (!position.node) {
        account->unobserved_ns += (uint64_t)ns;
        return;
    }
    account->ns_in[position.in] += (uint64_t)ns;
    struct charge *charge = charge_for(account, position.node);
    *(position.in != IN_PROGRAM ? &charge->overhead : &charge->ns[state]) += (uint64_t)ns;
}

static void pay_queue(const struct recorder *recorder, struct time_account *account,
                      struct position position) {
    pay(recorder, account, &account->owed_off, account->owed_queue, position, OS_RUNNABLE);
    account->owed_queue = 0;
}

static bool is_waiting(const struct time_account *account) {
    return account->state > OS_RUNNABLE;
}

static bool has_had_one_turn(const struct time_account *account, const struct task_times *times) {
    return times->turns == account->times.turns + 1;
}

static bool has_stayed(const struct time_account *account, struct position position) {
    return is_waiting(account) && position.node == account->position.node &&
           position.calls == account->position.calls && position.in == account->position.in;
}

// Brings what is owed up to `now`. Without the kernel's totals, the last state is taken to have
// held.
static void accrue(const struct recorder *recorder, struct time_account *account,
                   const struct task_times *times, uint64_t now) {
    int64_t elapsed = (int64_t)excess(now, account->at_ns), ran = is_waiting(account) ? 0 : elapsed;
    int64_t counted = ran;
    if (times) {
        ran = (int64_t)(times->run_ns - account->times.run_ns);
        counted = recorder->options.clock == PROFILE_USER
                      ? (int64_t)(times->user_ns - account->times.user_ns)
                      : ran;
        // With no turn but the one after the last sample, it never blocked: the rest was stolen.
        bool never_blocked = !is_waiting(account) && times->turns - account->times.turns <= 1;
        int64_t stolen = never_blocked && ran * 2 > elapsed ? elapsed - ran : 0;
        // The kernel adds a wait in the queue only once it is over, so this may exceed `elapsed`.
        int64_t queued = (int64_t)(times->queue_ns - account->times.queue_ns);
        account->owed_queue += queued > stolen ? queued : stolen;
        account->times = *times;
    }
    account->owed_cpu += counted;
    account->owed_off += elapsed - ran;
    if (is_waiting(account))
        pay(recorder, account, &account->owed_off,
            (int64_t)excess(account->still_at_ns, account->at_ns), account->position,
            account->state);
    account->at_ns = now;
}

// The wait that was last seen ended at some time since. If it was the only one, all the time off a
// CPU was its own; otherwise half is the best guess.
static void end_wait(const struct recorder *recorder, struct time_account *account, bool only_one) {
    int64_t waited = account->owed_off - account->owed_queue;
    pay(recorder, account, &account->owed_off, only_one ? waited : waited / 2, account->position,
        account->state);
}

static void charge_running(const struct recorder *recorder, struct time_account *account,
                           struct position position) {
    int64_t longest =
        LONGEST_GAP + (recorder->options.rate ? 4LL * SECOND / (int64_t)recorder->options.rate : 0);
    bool has_run = account->owed_cpu > 0;
    pay(recorder, account, &account->owed_cpu, longest, position, OS_RUNNING);
    pay(recorder, account, &account->owed_cpu, INT64_MAX, (struct position){0}, OS_RUNNING);
    pay_queue(recorder, account, position);
    if (position.in != IN_PROGRAM || !position.node || !recorder->on || !has_run)
        return;
    account->last_cpu_node = position.node;
    account->samples++;
    charge_for(account, position.node)->samples++;
}

static void charge_waiting(const struct recorder *recorder, struct time_account *account,
                           struct position position) {
    pay_queue(recorder, account, position);
    pay(recorder, account, &account->owed_off, INT64_MAX, position, account->state);
}

int account_open(const struct recorder *recorder, struct watched_thread *thread) {
    struct time_account *account = &thread->account;
    struct task_status status = {0};
    struct task_times times = {0};
    task_read_status(&thread->task, &status);
    task_read_times(&thread->task, &times);
    uint64_t now = now_ns(),
             start = recorder->clock.ns + clock_since_start(&recorder->clock, thread->start_ticks);
    account->at_ns = start < now ? start : now;
    // The kernel counts from a thread's birth, which is earlier where it came through exec or
    // attach.
    uint64_t age = now - account->at_ns;
    account->times.run_ns = excess(times.run_ns, age);
    account->times.queue_ns = excess(times.queue_ns, excess(age, times.run_ns));
    account->times.user_ns = excess(status.user_ns, age);
    return status.cpu;
}

// A thread that has had one turn, and has run or queued all the while, is the one that this sampler
// displaced. Its status, which costs more than all the rest, is then read only now and then.
static bool was_displaced(const struct recorder *recorder, const struct time_account *account,
                          const struct task_times *times, uint64_t now) {
    uint64_t accounted =
        times->run_ns - account->times.run_ns + times->queue_ns - account->times.queue_ns;
    return !is_waiting(account) && has_had_one_turn(account, times) &&
           times->turns % STATUS_EVERY && account->at_ns + accounted + LONGEST_SWITCH > now &&
           recorder->options.clock != PROFILE_USER;
}

int account_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now) {
    struct time_account *account = &thread->account;
    struct position position = thread_position(recorder, thread);
    bool stayed = has_stayed(account, position);
    if (stayed && now < account->due_ns) {
        account->still_at_ns = now;
        return -1;
    }
    struct task_times times = account->times;
    bool timed = task_read_times(&thread->task, &times);
    stayed &= timed && times.run_ns == account->times.run_ns;
    struct task_status status = {.state = 'R', .cpu = thread->cpu};
    if (!stayed && !(timed && was_displaced(recorder, account, &times, now)) &&
        (!task_read_status(&thread->task, &status) || status.state == 'Z' || status.state == 'X')) {
        thread->ended = true;
        return -1;
    }
    if (!stayed)
        times.user_ns = status.user_ns;
    uint64_t interval = excess(now, account->at_ns);
    bool woke_once = has_had_one_turn(account, &times);
    accrue(recorder, account, timed ? &times : NULL, now);
    if (!stayed && is_waiting(account))
        end_wait(recorder, account, woke_once && status.state == 'R');
    if (!stayed)
        account->state = status.state == 'R' ? OS_RUNNING : task_wait(&thread->task, status.state);
    // A thread on another CPU may have moved on since its position was read.
    account->position = position =
        is_waiting(account) ? thread_position(recorder, thread) : position;
    account->still_at_ns = now;
    account->due_ns = now + (stayed && interval < LONGEST_NEGLECT / 2 ? 2 * interval
                             : stayed                                 ? LONGEST_NEGLECT
                                                                      : 0);
    (is_waiting(account) ? charge_waiting : charge_running)(recorder, account, position);
    return is_waiting(account) ? -1 : status.cpu;
}

void account_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end) {
    struct time_account *account = &thread->account;
    struct task_times times = account->times;
    if (has_stayed(account, thread_position(recorder, thread)))
        account->still_at_ns = end;
    bool timed = end > account->at_ns && task_read_times(&thread->task, &times);
    // A process that has ended went on running while the kernel took it apart.
    if (timed && times.run_ns - account->times.run_ns > end - account->at_ns)
        times.run_ns = account->times.run_ns + (end - account->at_ns);
    pay(recorder, account, &account->owed_cpu, LONGEST_GAP,
        (struct position){.node = account->last_cpu_node}, OS_RUNNING);
    bool woke_once = has_had_one_turn(account, &times);
    accrue(recorder, account, timed ? &times : NULL, end > account->at_ns ? end : account->at_ns);
    if (is_waiting(account))
        end_wait(recorder, account, woke_once);
    pay(recorder, account, &account->owed_cpu, INT64_MAX, (struct position){0}, OS_RUNNING);
    pay_queue(recorder, account, (struct position){0});
    pay(recorder, account, &account->owed_off, INT64_MAX, (struct position){0},
        is_waiting(account) ? account->state : OS_OTHER);
}

void account_clear(struct time_account *account) {
    VEC_FREE(account->charges);
    map_free(&account->charge_of);
    memset(account->os_ns, 0, sizeof account->os_ns);
    memset(account->ns_in, 0, sizeof account->ns_in);
    account->unobserved_ns = account->samples = 0;
    account->last_cpu_node = 0;
}
