#include "record/ledger.h"

#include <string.h>

enum {
    LONGEST_GAP = 100 * MILLISECOND, // one sample stands for no more running than this
    LONGEST_SWITCH = 20 * MICROSECOND,
    STATUS_EVERY = 32,
    LONGEST_NEGLECT = SECOND, // a waiting thread that stays in place is asked this often
};

static uint32_t node_number(const struct recorder *recorder, const struct watched_thread *thread,
                            const struct arena_node *node) {
    uint64_t nodes = PEEK(recorder->arena->processes[thread->process->slot].address) +
                     offsetof(struct arena, nodes);
    uint64_t number = ((uintptr_t)node - nodes) / sizeof *node;
    return number < arena_node_count(&recorder->settings) ? (uint32_t)number : 0;
}

// The frames in use come first in a segment, and a leaf's is the last of them.
struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread) {
    if (!thread->slot)
        return thread->seen_at;
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    const struct frame *floor =
        &recorder->arena->segments[PEEK(shared->segment) % ARENA_SEGMENTS].floor;
    struct position position = {0};
    const struct frame *top = floor, *frame = floor + 1;
    for (int64_t sp; frame <= floor + SEGMENT_FRAMES + 1 && (sp = PEEK(frame->sp)) != FRAME_UNUSED;
         frame++) {
        if (sp > FRAME_IN_PROBE)
            top = frame;
        position.in = sp == FRAME_IN_PROBE  ? IN_ENTRY_PROBE
                      : sp == FRAME_IN_EXIT ? IN_EXIT_PROBE
                                            : IN_PROGRAM;
    }
    if (PEEK(shared->in_runtime))
        position.in = IN_RUNTIME;
    position.node = node_number(recorder, thread, PEEK(top->node));
    position.calls = PEEK(recorder->arena->nodes[position.node].calls);
    return position;
}

static struct charge *charge_for(struct ledger *ledger, uint32_t node) {
    uint32_t *index = map_at(&ledger->charge_of, node, 0);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(ledger->charges, (struct charge){.node = node});
    return &ledger->charges.items[*index];
}

// Pays up to `most` of what is owed. Node 0 means that nobody saw where the time went.
static void pay(const struct recorder *recorder, struct ledger *ledger, int64_t *owed, int64_t most,
                struct position position, enum os_state state) {
    int64_t ns = *owed < most ? *owed : most;
    if (ns <= 0)
        return;
    *owed -= ns;
    if (!recorder->on)
        return;
    if (position.in == IN_PROGRAM || state <= OS_RUNNABLE) // or it waits for a plan
        ledger->os_ns[state] += (uint64_t)ns;
    if (!position.node) {
        ledger->unobserved_ns += (uint64_t)ns;
        return;
    }
    ledger->ns_in[position.in] += (uint64_t)ns;
    struct charge *charge = charge_for(ledger, position.node);
    *(position.in != IN_PROGRAM ? &charge->overhead : &charge->ns[state]) += (uint64_t)ns;
}

static void pay_queue(const struct recorder *recorder, struct ledger *ledger,
                      struct position position) {
    pay(recorder, ledger, &ledger->owed_off, ledger->owed_queue, position, OS_RUNNABLE);
    ledger->owed_queue = 0;
}

static bool is_waiting(const struct ledger *ledger) {
    return ledger->state > OS_RUNNABLE;
}

static bool has_had_one_turn(const struct ledger *ledger, const struct task_times *times) {
    return times->turns == ledger->times.turns + 1;
}

static bool has_stayed(const struct ledger *ledger, struct position position) {
    return is_waiting(ledger) && position.node == ledger->position.node &&
           position.calls == ledger->position.calls && position.in == ledger->position.in;
}

// Brings what is owed up to `now`. Without the kernel's totals, the last state is taken to have
// held.
static void accrue(const struct recorder *recorder, struct ledger *ledger,
                   const struct task_times *times, uint64_t now) {
    int64_t elapsed = (int64_t)excess(now, ledger->at_ns), ran = is_waiting(ledger) ? 0 : elapsed;
    int64_t counted = ran;
    if (times) {
        ran = (int64_t)(times->run_ns - ledger->times.run_ns);
        counted = recorder->options.clock == PROFILE_USER
                      ? (int64_t)(times->user_ns - ledger->times.user_ns)
                      : ran;
        // With no turn but the one after the last sample, it never blocked: the rest was stolen.
        bool never_blocked = !is_waiting(ledger) && times->turns - ledger->times.turns <= 1;
        int64_t stolen = never_blocked && ran * 2 > elapsed ? elapsed - ran : 0;
        // The kernel adds a wait in the queue only once it is over, so this may exceed `elapsed`.
        int64_t queued = (int64_t)(times->queue_ns - ledger->times.queue_ns);
        ledger->owed_queue += queued > stolen ? queued : stolen;
        ledger->times = *times;
    }
    ledger->owed_cpu += counted;
    ledger->owed_off += elapsed - ran;
    if (is_waiting(ledger))
        pay(recorder, ledger, &ledger->owed_off,
            (int64_t)excess(ledger->still_at_ns, ledger->at_ns), ledger->position, ledger->state);
    ledger->at_ns = now;
}

// The wait that was last seen ended at some time since. If it was the only one, all the time off a
// CPU was its own; otherwise half is the best guess.
static void end_wait(const struct recorder *recorder, struct ledger *ledger, bool only_one) {
    int64_t waited = ledger->owed_off - ledger->owed_queue;
    pay(recorder, ledger, &ledger->owed_off, only_one ? waited : waited / 2, ledger->position,
        ledger->state);
}

static void charge_running(const struct recorder *recorder, struct ledger *ledger,
                           struct position position) {
    int64_t longest =
        LONGEST_GAP + (recorder->options.rate ? 4LL * SECOND / (int64_t)recorder->options.rate : 0);
    bool has_run = ledger->owed_cpu > 0;
    pay(recorder, ledger, &ledger->owed_cpu, longest, position, OS_RUNNING);
    pay(recorder, ledger, &ledger->owed_cpu, INT64_MAX, (struct position){0}, OS_RUNNING);
    pay_queue(recorder, ledger, position);
    if (position.in != IN_PROGRAM || !position.node || !recorder->on || !has_run)
        return;
    ledger->last_cpu_node = position.node;
    ledger->samples++;
    charge_for(ledger, position.node)->samples++;
}

static void charge_waiting(const struct recorder *recorder, struct ledger *ledger,
                           struct position position) {
    pay_queue(recorder, ledger, position);
    pay(recorder, ledger, &ledger->owed_off, INT64_MAX, position, ledger->state);
}

int ledger_open(const struct recorder *recorder, struct watched_thread *thread) {
    struct ledger *ledger = &thread->ledger;
    struct task_status status = {0};
    struct task_times times = {0};
    task_read_status(&thread->task, &status);
    task_read_times(&thread->task, &times);
    uint64_t now = now_ns(),
             start = recorder->clock.ns + clock_since_start(&recorder->clock, thread->start_ticks);
    ledger->at_ns = start < now ? start : now;
    // The kernel counts from a thread's birth, which is earlier where it came through exec or
    // attach.
    uint64_t age = now - ledger->at_ns;
    ledger->times.run_ns = excess(times.run_ns, age);
    ledger->times.queue_ns = excess(times.queue_ns, excess(age, times.run_ns));
    ledger->times.user_ns = excess(status.user_ns, age);
    return status.cpu;
}

// A thread that has had one turn, and has run or queued all the while, is the one that this sampler
// displaced. Its status, which costs more than all the rest, is then read only now and then.
static bool was_displaced(const struct recorder *recorder, const struct ledger *ledger,
                          const struct task_times *times, uint64_t now) {
    uint64_t accounted =
        times->run_ns - ledger->times.run_ns + times->queue_ns - ledger->times.queue_ns;
    return !is_waiting(ledger) && has_had_one_turn(ledger, times) && times->turns % STATUS_EVERY &&
           ledger->at_ns + accounted + LONGEST_SWITCH > now &&
           recorder->options.clock != PROFILE_USER;
}

int ledger_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now) {
    struct ledger *ledger = &thread->ledger;
    struct position position = thread_position(recorder, thread);
    bool stayed = has_stayed(ledger, position);
    if (stayed && now < ledger->due_ns) {
        ledger->still_at_ns = now;
        return -1;
    }
    struct task_times times = ledger->times;
    bool timed = task_read_times(&thread->task, &times);
    stayed &= timed && times.run_ns == ledger->times.run_ns;
    struct task_status status = {.state = 'R', .cpu = thread->cpu};
    if (!stayed && !(timed && was_displaced(recorder, ledger, &times, now)) &&
        (!task_read_status(&thread->task, &status) || status.state == 'Z' || status.state == 'X')) {
        thread->ended = true;
        return -1;
    }
    if (!stayed)
        times.user_ns = status.user_ns;
    uint64_t interval = excess(now, ledger->at_ns);
    bool woke_once = has_had_one_turn(ledger, &times);
    accrue(recorder, ledger, timed ? &times : NULL, now);
    if (!stayed && is_waiting(ledger))
        end_wait(recorder, ledger, woke_once && status.state == 'R');
    if (!stayed)
        ledger->state = status.state == 'R' ? OS_RUNNING : task_wait(&thread->task, status.state);
    // A thread on another CPU may have moved on since its position was read.
    ledger->position = position = is_waiting(ledger) ? thread_position(recorder, thread) : position;
    ledger->still_at_ns = now;
    ledger->due_ns = now + (stayed && interval < LONGEST_NEGLECT / 2 ? 2 * interval
                            : stayed                                 ? LONGEST_NEGLECT
                                                                     : 0);
    (is_waiting(ledger) ? charge_waiting : charge_running)(recorder, ledger, position);
    return is_waiting(ledger) ? -1 : status.cpu;
}

void ledger_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end) {
    struct ledger *ledger = &thread->ledger;
    struct task_times times = ledger->times;
    if (has_stayed(ledger, thread_position(recorder, thread)))
        ledger->still_at_ns = end;
    bool timed = end > ledger->at_ns && task_read_times(&thread->task, &times);
    // A process that has ended went on running while the kernel took it apart.
    if (timed && times.run_ns - ledger->times.run_ns > end - ledger->at_ns)
        times.run_ns = ledger->times.run_ns + (end - ledger->at_ns);
    pay(recorder, ledger, &ledger->owed_cpu, LONGEST_GAP,
        (struct position){.node = ledger->last_cpu_node}, OS_RUNNING);
    bool woke_once = has_had_one_turn(ledger, &times);
    accrue(recorder, ledger, timed ? &times : NULL, end > ledger->at_ns ? end : ledger->at_ns);
    if (is_waiting(ledger))
        end_wait(recorder, ledger, woke_once);
    pay(recorder, ledger, &ledger->owed_cpu, INT64_MAX, (struct position){0}, OS_RUNNING);
    pay_queue(recorder, ledger, (struct position){0});
    pay(recorder, ledger, &ledger->owed_off, INT64_MAX, (struct position){0},
        is_waiting(ledger) ? ledger->state : OS_OTHER);
}

void ledger_clear(struct ledger *ledger) {
    VEC_FREE(ledger->charges);
    map_free(&ledger->charge_of);
    memset(ledger->os_ns, 0, sizeof ledger->os_ns);
    memset(ledger->ns_in, 0, sizeof ledger->ns_in);
    ledger->unobserved_ns = ledger->samples = 0;
    ledger->last_cpu_node = 0;
}
