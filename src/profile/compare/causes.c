// Why a function's time changed. It is blamed only for a change that three kinds of noise together
// do not explain: sampling, the usual difference between two runs, and a run that was slower or
// faster as a whole. The chance of a false alarm is divided among the functions by their time, so
// it does not grow with their number.
#include "profile/compare/diff.h"

#include <math.h>
#include <sys/param.h>

static const double FALSE_ALARMS = 0.005;     // for a whole diff
static const double RUN_TO_RUN_SPREAD = 0.07; // a standard deviation, relative to a function's time
static const double LEAST_FACTOR = 1.4;       // caches alone can do less to one function
static const double LEAST_RUN_CHANGE = 0.05;  // relative
static const double LEAST_SHARE = 0.005;      // of the old time on a CPU
static const double LEAST_CALLS_CHANGE = 0.02; // relative
static const double SAMPLES_TO_TRUST = 20;     // for half the weight of the whole run's ratio
static const double SAMPLES_TO_WITNESS = 5, PRIOR_WITNESSES = 4;
static const double MOST_SURPRISE = 9, MOST_RESTLESSNESS = 3;
static const double INTERRUPT_NS = 5e4, TIME_SLICE_NS = 4e6;

// One function's new time on a CPU over its old, for equal calls.
struct pace {
    double ratio, weight;
    double weight_before; // of those with a lower ratio
    double surprise;      // its squared distance from the typical ratio, in sampling errors
    size_t change;
};

struct judge {
    const struct diff *diff;
    double period_ns[SIDES]; // the time that one sample stands for
    double all_ns;           // of both sides
    VEC(struct pace) paces;  // ascending
    double weight;
    double surprise, witnesses; // summed over the paces with enough samples
    double restlessness;        // see restlessness_without
};

// Ticks have no sampling error, but an interrupt or a lost time slice falls on one call whole.
static double period_ns(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    if (profile->clock != PROFILE_TICKS)
        return analysis->all.samples
                   ? (double)analysis->all.self_cpu_ns / (double)analysis->all.samples
                   : TIME_SLICE_NS;
    double queued = 0, running = 1;
    VEC_EACH (thread, profile->threads) {
        queued += (double)thread->os_ns[OS_RUNNABLE];
        running += (double)thread->os_ns[OS_RUNNING];
    }
    return INTERRUPT_NS + TIME_SLICE_NS * queued / (queued + running);
}

static double cpu_ns(const struct change *change, enum side side) {
    return (double)change->cost[side].self_cpu_ns;
}

// Without its waiting for a CPU, which is the machine's doing.
static double own_ns(const struct judge *judge, const struct change *change, enum side side) {
    const struct cost *cost = &change->cost[side];
    uint64_t blocked_ns = judge->diff->metric == METRIC_CPU ? 0 : change->blocked_ns[side];
    return (double)MIN(cost->self_ns, cost->self_cpu_ns + blocked_ns);
}

static bool is_counted(const struct change *change) {
    return change->cost[OLD].calls && change->cost[NEW].calls;
}

static double calls_ratio(const struct change *change) {
    return is_counted(change) ? (double)change->cost[NEW].calls / (double)change->cost[OLD].calls
                              : 1;
}

static int by_ratio(const void *left, const void *right) {
    const struct pace *a = left, *b = right;
    return (a->ratio > b->ratio) - (a->ratio < b->ratio);
}

static void collect_paces(struct judge *judge) {
    for (size_t i = 0; i < judge->diff->changes.count; i++) {
        const struct change *change = &judge->diff->changes.items[i];
        double old = cpu_ns(change, OLD), new = cpu_ns(change, NEW);
        if (old > 0 && new > 0)
            VEC_PUSH(judge->paces, (struct pace){.ratio = new / (old * calls_ratio(change)),
                                                 .weight = 2 / (judge->period_ns[OLD] / old +
                                                                judge->period_ns[NEW] / new),
                                                 .change = i});
    }
    VEC_SORT(judge->paces, by_ratio);
    VEC_EACH (pace, judge->paces) {
        pace->weight_before = judge->weight;
        judge->weight += pace->weight;
    }
}

// The weighted median of the paces but one, drawn towards 1 where it rests on few samples.
static double typical_ratio(const struct judge *judge, const struct pace *left_out) {
    double weight = judge->weight - (left_out ? left_out->weight : 0), middle = weight / 2;
    if (judge->paces.count < (left_out ? 2 : 1))
        return 1;
    if (left_out && middle >= left_out->weight_before)
        middle += left_out->weight;
    size_t low = 0, high = judge->paces.count;
    while (high - low > 1) {
        size_t probe = (low + high) / 2;
        *(judge->paces.items[probe].weight_before <= middle ? &low : &high) = probe;
    }
    double ratio = pow(judge->paces.items[low].ratio, weight / (weight + SAMPLES_TO_TRUST));
    return fabs(log(ratio)) > LEAST_RUN_CHANGE ? ratio : 1;
}

static void measure_surprises(struct judge *judge, double run_ratio) {
    VEC_EACH (pace, judge->paces) {
        if (pace->weight < SAMPLES_TO_WITNESS)
            continue;
        pace->surprise =
            fmin(pow(log(pace->ratio / run_ratio), 2) * pace->weight / 2, MOST_SURPRISE);
        judge->surprise += pace->surprise;
        judge->witnesses++;
    }
}

// How much more the other functions vary than sampling explains. Every variance is multiplied by
// it.
static double restlessness_without(const struct judge *judge, const struct pace *pace) {
    double witnesses = judge->witnesses - (pace && pace->weight >= SAMPLES_TO_WITNESS);
    double surprise = judge->surprise - (pace ? pace->surprise : 0);
    double mean = (surprise + PRIOR_WITNESSES) / (witnesses + PRIOR_WITNESSES);
    return fmin(fmax(mean, 1), MOST_RESTLESSNESS);
}

// Whether the new time is too far from the old one times `ratio` for chance.
static bool stands_out(const struct judge *judge, double old, double new, double ratio) {
    const double *period = judge->period_ns;
    double distance = fabs(new - ratio *old) - fmin(period[NEW], ratio * period[OLD]);
    if (new < LEAST_FACTOR * ratio *old &&ratio *old < LEAST_FACTOR *new)
        return false;
    if (distance <= 0 ||
        distance <= LEAST_SHARE * (double)judge->diff->analysis[OLD]->all.self_cpu_ns)
        return false;
    // The old time that best explains both, if nothing changed.
    double common =
        (old / period[OLD] + new / period[NEW]) / (1 / period[OLD] + ratio / period[NEW]);
    double variance = ratio * common * (period[NEW] + ratio * period[OLD]) +
                      pow(RUN_TO_RUN_SPREAD * ratio * common, 2);
    return erfc(distance / sqrt(2 * variance * judge->restlessness)) <
           FALSE_ALARMS * (old + new) / judge->all_ns;
}

static enum cause cause_outside(const struct judge *judge, const struct change *change) {
    enum metric metric = judge->diff->metric == METRIC_CPU ? METRIC_CPU : METRIC_TIME;
    double old = (double)change->cost[OLD].self[metric],
           new = (double)change->cost[NEW].self[metric];
    double own_old = own_ns(judge, change, OLD), own_new = own_ns(judge, change, NEW);
    if (stands_out(judge, own_old, own_new, calls_ratio(change)))
        return CAUSE_WHOLE_RUN;
    double queued = new - old - (own_new - own_old);
    if (fabs(queued) > fabs(own_new - own_old) && stands_out(judge, old, new, 1))
        return queued > 0 ? CAUSE_BUSIER_MACHINE : CAUSE_IDLER_MACHINE;
    return new == old ? CAUSE_UNCHANGED : CAUSE_NOISE;
}

// Samples find a brief function in one run and miss it in the next.
static enum cause cause_of_one_sided(const struct judge *judge, const struct change *change) {
    enum side side = naming_side(change);
    if (!change->cost[side].calls &&
        !stands_out(judge, own_ns(judge, change, OLD), own_ns(judge, change, NEW), 1))
        return CAUSE_NOISE;
    return side == NEW ? CAUSE_APPEARED : CAUSE_VANISHED;
}

static enum cause cause_of(const struct judge *judge, const struct change *change,
                           double run_ratio) {
    if (change->function[OLD] == NONE || change->function[NEW] == NONE)
        return cause_of_one_sided(judge, change);
    double old = own_ns(judge, change, OLD), new = own_ns(judge, change, NEW);
    double calls = calls_ratio(change);
    // The run's pace stretches only time on a CPU.
    double paced = calls * (old > 0 ? 1 + (run_ratio - 1) * cpu_ns(change, OLD) / old : 1);

    // What the new number of calls would have changed at the old price, and the rest.
    double by_count = (calls - 1) * old, by_price = new - calls *old;
    bool more = calls > 1, slower = by_price > 0;
    bool price_changed = fabs(by_price) > fabs(by_count) / 3 && slower == (new > paced *old) &&
                         stands_out(judge, old, new, calls) && stands_out(judge, old, new, paced);
    if (!price_changed) {
        if (fabs(calls - 1) < LEAST_CALLS_CHANGE)
            return cause_outside(judge, change);
        return more ? CAUSE_MORE_CALLS : CAUSE_FEWER_CALLS;
    }
    if (!is_counted(change))
        return slower ? CAUSE_SLOWER : CAUSE_FASTER;
    if (fabs(by_count) > fabs(by_price) / 3)
        return more ? (slower ? CAUSE_MORE_AND_SLOWER : CAUSE_MORE_AND_FASTER)
                    : (slower ? CAUSE_FEWER_AND_SLOWER : CAUSE_FEWER_AND_FASTER);
    if (fabs(cpu_ns(change, NEW) - calls * cpu_ns(change, OLD)) < fabs(by_price) / 2)
        return slower ? CAUSE_WAITS_LONGER : CAUSE_WAITS_LESS;
    return slower ? CAUSE_SLOWER_CALLS : CAUSE_FASTER_CALLS;
}

// The whole run's ratio is worth stating only where no single function decides it.
static double clear_run_ratio(const struct judge *judge) {
    double ratio = typical_ratio(judge, NULL);
    VEC_EACH (pace, judge->paces)
        if (pace->weight > judge->weight / 2)
            return 1;
    return fabs(log(ratio)) > LEAST_RUN_CHANGE + 4 / sqrt(judge->weight + 1) ? ratio : 1;
}

void find_causes(struct diff *diff) {
    struct judge judge = {.diff = diff};
    for (enum side side = OLD; side < SIDES; side++)
        judge.period_ns[side] = fmax(period_ns(diff->analysis[side]), 1);
    if (diff->analysis[OLD]->profile->clock == PROFILE_TICKS)
        judge.period_ns[OLD] = judge.period_ns[NEW] =
            fmax(judge.period_ns[OLD], judge.period_ns[NEW]);
    VEC_EACH (change, diff->changes)
        judge.all_ns += own_ns(&judge, change, OLD) + own_ns(&judge, change, NEW);
    collect_paces(&judge);
    double run_ratio = typical_ratio(&judge, NULL);
    measure_surprises(&judge, run_ratio);
    judge.restlessness = restlessness_without(&judge, NULL);
    VEC_EACH (change, diff->changes)
        change->cause = cause_of(&judge, change, run_ratio);
    // A function must not be its own excuse.
    VEC_EACH (pace, judge.paces) {
        struct change *change = &diff->changes.items[pace->change];
        judge.restlessness = restlessness_without(&judge, pace);
        change->cause = cause_of(&judge, change, typical_ratio(&judge, pace));
    }
    diff->run_ratio = clear_run_ratio(&judge);
    VEC_FREE(judge.paces);
}

const char *cause_text(enum cause cause) {
    static const char *const words[] = {
        [CAUSE_UNCHANGED] = "unchanged",
        [CAUSE_NOISE] = "within noise",
        [CAUSE_WHOLE_RUN] = "moved with the whole run",
        [CAUSE_BUSIER_MACHINE] = "machine was busier",
        [CAUSE_IDLER_MACHINE] = "machine was less busy",
        [CAUSE_APPEARED] = "appeared",
        [CAUSE_VANISHED] = "vanished",
        [CAUSE_MORE_CALLS] = "called more often",
        [CAUSE_FEWER_CALLS] = "called less often",
        [CAUSE_SLOWER] = "slower",
        [CAUSE_FASTER] = "faster",
        [CAUSE_MORE_AND_SLOWER] = "more calls, each slower",
        [CAUSE_MORE_AND_FASTER] = "more calls, each faster",
        [CAUSE_FEWER_AND_SLOWER] = "fewer calls, each slower",
        [CAUSE_FEWER_AND_FASTER] = "fewer calls, each faster",
        [CAUSE_WAITS_LONGER] = "waits longer per call",
        [CAUSE_WAITS_LESS] = "waits less per call",
        [CAUSE_SLOWER_CALLS] = "slower per call",
        [CAUSE_FASTER_CALLS] = "faster per call",
    };
    return words[cause];
}
