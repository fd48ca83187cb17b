#include "record/sample/charges.h"

#include "record/calls/recent_time.h"

#include <sys/param.h>

enum {
    WINDOW = 100 * MILLISECOND,  // of running, between two divisions
    LONGEST_OWED = SECOND,       // running that no hit has stood for
    STALENESS = 4 * MILLISECOND, // the total of a thread on a CPU moves only with the timer
    SYSTEM_STEP = 10 * MILLISECOND,
    LONGEST_WAKING = 20 * MICROSECOND,
    CONTENDED = 4, // a thread that queues for over a quarter of its running time
    DOUBT = 64,
    MOST_HITS = 4096,
};

struct charge *charge_for(struct time_account *account, struct position position) {
    return ROW_AT(map_at(&account->charge_of, position.node, position.point), account->charges,
                  (struct charge){.node = position.node, .point = position.point});
}

const struct charge *charge_of_node(const struct watched_thread *thread, uint32_t node) {
    uint32_t index = thread->by_position ? map_get(&thread->account.charge_of, node, 0) : NONE;
    return index == NONE ? NULL : &thread->account.charges.items[index];
}

static void add_slice(const struct recorder *recorder, struct time_account *account, uint32_t node,
                      enum os_state state, uint64_t end_ns, uint64_t ns) {
    uint64_t end = excess(end_ns, recorder->clock.ns);
    bool runs = state == OS_RUNNING;
    if (runs || recorder->options.clock <= PROFILE_TICKS)
        timeline_add(&account->timeline, (struct slice){node, excess(end, ns), MAX(end, ns), runs,
                                                        runs ? ns : 0, runs ? 0 : ns});
}

void charge(const struct recorder *recorder, struct watched_thread *thread,
            struct position position, enum os_state state, uint64_t end_ns, uint64_t ns) {
    struct time_account *account = &thread->account;
    bool awaits_plan = position.in != IN_PROGRAM && state > OS_RUNNABLE;
    if (!ns || !recorder->on || awaits_plan)
        return;
    if (position.in != IN_RUNTIME) {
        account->os_ns[state] += ns;
        recent_time_add(recorder, thread->slot,
                        (struct stretch){position.in == IN_PROGRAM ? position.node : 0, state,
                                         excess(end_ns, ns), end_ns, ns, thread->by_position});
    }
    if (!position.node) {
        account->unobserved_ns += ns;
        return;
    }
    account->ns_in[position.in] += ns;
    struct charge *row = charge_for(account, position);
    if (position.in != IN_PROGRAM) {
        row->overhead += state == OS_RUNNING ? ns : 0;
        return;
    }
    row->ns[state] += ns;
    add_slice(recorder, account, position.node, state, end_ns, ns);
}

// Where hits are: in user code, in the kernel, or queueing in a call that the thread has woken in.
enum side { USER, KERNEL, WOKEN, SIDES };

struct division {
    uint64_t weight[SIDES], claim[SIDES], ns[SIDES];
};

static bool has_waited_at(const struct time_account *account, struct position position) {
    uint32_t index = map_get(&account->charge_of, position.node, position.point);
    for (enum os_state state = OS_RUNNABLE + 1; index != NONE && state < OS_STATES; state++)
        if (account->charges.items[index].ns[state])
            return true;
    return false;
}

static enum side side_of(const struct time_account *account, const struct hit *hit) {
    return !hit->in_kernel                                          ? USER
           : hit->doubtful && has_waited_at(account, hit->position) ? WOKEN
                                                                    : KERNEL;
}

static uint64_t owed(int64_t ns) {
    return ns > 0 ? (uint64_t)ns : 0;
}

// A hit's claim on its side's time. Those that caught the thread at work prevail.
static uint64_t claim_of(const struct hit *hit) {
    return hit->doubtful ? hit->weight_ns / DOUBT + 1 : hit->weight_ns;
}

static uint64_t most_for(uint64_t weight) {
    return weight ? weight + weight / 8 + STALENESS : 0;
}

// How often a woken thread is found says little of its work there. So the other calls get as much
// time for each hit as user code does, and the calls that block get the rest.
static void divide_kernel(struct division *division) {
    const uint64_t *weight = division->weight;
    uint64_t all = division->ns[KERNEL];
    if (!weight[WOKEN])
        return;
    division->ns[KERNEL] = weight[USER]
                               ? MIN(all, scale(weight[KERNEL], division->ns[USER], weight[USER]))
                               : scale(all, weight[KERNEL], weight[KERNEL] + weight[WOKEN]);
    division->ns[WOKEN] = all - division->ns[KERNEL];
}

// A woken thread is charged while its CPU is told, which is slow in a virtual machine. No tick
// finds it running then, so the kernel spreads that time over its user and system time.
int64_t waking_in_user_time(const struct tick_check *before, const struct tick_check *now) {
    uint64_t ran = excess(now->times.run_ns, before->times.run_ns);
    if (now->process_ns <= before->process_ns || !now->process_ticked_ns)
        return 0;
    uint64_t ticked = scale(ran, excess(now->process_ticked_ns, before->process_ticked_ns),
                            now->process_ns - before->process_ns);
    // Ticks fall by chance, so too many must count as too few do.
    uint64_t most = excess(now->times.turns, before->times.turns) * LONGEST_WAKING;
    ticked = MIN(MAX(ticked, excess(ran, most)), ran + most);
    uint64_t user = excess(ran, now->system_ns - before->system_ns);
    int64_t waking = (int64_t)user - (int64_t)scale(user, ticked, ran);
    // On a contended CPU turns begin at ticks, so most of what those miss is real work. A third
    // was fitted to a program that times its own work.
    bool contended = excess(now->times.queue_ns, before->times.queue_ns) > ran / CONTENDED;
    return contended ? waking / 3 : waking;
}

static void correct_system_time(struct watched_thread *thread) {
    struct time_account *account = &thread->account;
    if (account->view == KERNEL_SEEN ||
        excess(account->times.run_ns, account->checked.times.run_ns) < SYSTEM_STEP)
        return;
    struct tick_check now = {account->times, account->system_ns, process_cpu_ns(thread->task.pid),
                             process_ticked_ns(thread->task.pid)};
    account->owed_system += waking_in_user_time(&account->checked, &now);
    account->checked = now;
}

// The kernel's split of user and system time comes from the timer. Where the hits may have a bias,
// those in system calls get no more than the system time.
static struct division divide(const struct time_account *account, uint64_t ran, bool only_user,
                              bool last) {
    struct division division = {0};
    VEC_EACH (hit, account->hits) {
        enum side side = side_of(account, hit);
        division.weight[side] += hit->weight_ns;
        division.claim[side] += claim_of(hit);
    }
    uint64_t in_calls = division.weight[KERNEL] + division.weight[WOKEN];
    uint64_t all = division.weight[USER] + in_calls, *ns = division.ns;
    uint64_t system = MIN(ran, owed(account->owed_system + SYSTEM_STEP / 2));
    uint64_t placed = MIN(ran, account->is_untimed ? all : most_for(all));
    if (account->view == KERNEL_HIDDEN) {
        // On average, a thread ends half a period after its last hit.
        ns[KERNEL] = MIN(system, excess(ran, all + (last ? account->period_ns / 2 : 0)));
        ns[USER] = MIN(ran - ns[KERNEL], placed);
        return division;
    }
    // Exact hits are not stretched. What they lack was lost, or spent on their timer at each
    // switch.
    if (account->view == KERNEL_SEEN)
        placed = MIN(placed, all + (last ? MILLISECOND : 0));
    ns[KERNEL] = scale(placed, in_calls, all);
    if (account->view == KERNEL_BIASED)
        ns[KERNEL] = MIN(ns[KERNEL], system);
    if (account->view == KERNEL_BIASED && only_user) // a page fault is caught in user code
        ns[KERNEL] = MIN(placed, MAX(ns[KERNEL], owed(account->owed_system)));
    ns[USER] = division.weight[USER] ? placed - ns[KERNEL] : 0;
    divide_kernel(&division);
    return division;
}

static void charge_hit(const struct recorder *recorder, struct watched_thread *thread,
                       const struct hit *hit, uint64_t ns, uint64_t queued_ns) {
    struct time_account *account = &thread->account;
    charge(recorder, thread, hit->position, OS_RUNNING, hit->at_ns, ns);
    charge(recorder, thread, hit->position, OS_RUNNABLE, hit->at_ns, queued_ns);
    if (ns && hit->weight_ns && hit->position.in == IN_PROGRAM && hit->position.node &&
        recorder->on && side_of(account, hit) != WOKEN) {
        account->samples++;
        charge_for(account, hit->position)->samples++;
    }
}

void charge_hits(const struct recorder *recorder, struct watched_thread *thread, bool last) {
    struct time_account *account = &thread->account;
    uint64_t ran = owed(account->owed_cpu);
    if (!last && ran < WINDOW && account->hits.count < MOST_HITS)
        return;
    correct_system_time(thread);
    bool only_user = recorder->options.clock == PROFILE_USER;
    // A stale total is made up for in the next division.
    uint64_t doubt = !last && account->view == KERNEL_SEEN ? STALENESS : 0;
    struct division division = divide(account, ran + doubt, only_user, last);
    if (!last && account->view == KERNEL_BIASED && !division.weight[USER] && ran < LONGEST_OWED &&
        account->hits.count < MOST_HITS)
        return; // for a hit in user code
    uint64_t system = division.ns[KERNEL] + division.ns[WOKEN];
    uint64_t placed = division.ns[USER] + system, queued = account->queued_ns;
    ran = MAX(placed, excess(ran, doubt));
    VEC_EACH (hit, account->hits) {
        enum side side = side_of(account, hit);
        uint64_t ns = scale(division.ns[side], claim_of(hit), division.claim[side]);
        if (!hit->in_kernel || !only_user)
            charge_hit(recorder, thread, hit, ns, scale(queued, ns, ran));
    }
    if (account->view == KERNEL_HIDDEN && !only_user)
        charge_hit(recorder, thread, &(struct hit){account->kernel, account->at_ns, 0, true, false},
                   system, scale(queued, system, ran));
    charge(recorder, thread, (struct position){0}, OS_RUNNING, account->at_ns, ran - placed);
    charge(recorder, thread, (struct position){0}, OS_RUNNABLE, account->at_ns,
           queued - scale(queued, placed, ran));
    account->owed_cpu -= (int64_t)ran;
    account->owed_system =
        MAX(MIN(account->owed_system - (int64_t)system, SYSTEM_STEP), -SYSTEM_STEP);
    account->queued_ns = account->hits.count = 0;
}
