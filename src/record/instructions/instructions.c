#include "record/instructions/watcher.h"

#include "record/ledger.h"
#include "record/sampler.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOK_PERIOD = 2 * MILLISECOND,
    IDLE_PERIOD = 8 * MILLISECOND,
    LONGEST_PERIOD = 30 * MILLISECOND, // short of filling an event's ring
    SEARCH_PERIOD = 100 * MILLISECOND,
    IDLE_LOOKS = 50,
    REST = 10, // with many threads, it rests this many times as long as a look took
    NOTABLE = 10 * MILLISECOND,
};

struct pace {
    uint64_t last_pid, next_search_ns;
    unsigned idle_looks;
    int cpu; // where it last saw a thread running, or -1
};

// The kernel's last pid shows cheaply whether any thread or process may have begun.
static bool search_is_due(struct pace *pace) {
    char text[128];
    read_proc(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    uint64_t last_pid = last ? strtoull(last, NULL, 10) : 0, now = now_ns();
    if (last_pid == pace->last_pid && now < pace->next_search_ns)
        return false;
    pace->last_pid = last_pid;
    pace->next_search_ns = now + SEARCH_PERIOD;
    return true;
}

static void look(struct watcher *watcher, struct pace *pace) {
    pace->cpu = -1;
    subjects_update(watcher, search_is_due(pace));
    VEC_EACH (subject, watcher->subjects) {
        VEC_EACH (thread, (*subject)->threads) {
            int cpu = thread->watched.ended ? -1 : sampled_look(watcher, *subject, thread);
            pace->cpu = cpu < 0 ? pace->cpu : cpu;
        }
    }
    pace->idle_looks = pace->cpu < 0 ? pace->idle_looks + 1 : 0;
}

static uint64_t pause_after(const struct watcher *watcher, const struct pace *pace,
                            uint64_t cost_ns) {
    uint64_t rate = watcher->reach ? 0 : watcher->recorder->options.rate;
    uint64_t period = rate                            ? SECOND / rate
                      : pace->idle_looks > IDLE_LOOKS ? IDLE_PERIOD
                                                      : LOOK_PERIOD;
    if (!rate && cost_ns * REST > period)
        period = cost_ns < LONGEST_PERIOD / REST ? cost_ns * REST : LONGEST_PERIOD;
    return period / 2 + (uint64_t)random() % period; // so as not to keep step with the program
}

static uint64_t own_cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

// While it holds a thread it waits for nothing else, not even the lock.
static bool take_lock(struct watcher *watcher) {
    if (interrupts_hold_any(&watcher->interrupts))
        return pthread_rwlock_trywrlock(&watcher->recorder->lock) == 0;
    recorder_lock(watcher->recorder);
    return true;
}

static void *watch(void *argument) {
    struct watcher *watcher = argument;
    struct recorder *recorder = watcher->recorder;
    struct pace pace = {0};
    watcher->reach = events_prepare();
    for (;;) {
        uint64_t start = own_cpu_ns();
        if (take_lock(watcher)) {
            watcher->prepared = true;
            if (recorder->root_pid && !recorder->finished) // attaching needs ptrace first
                look(watcher, &pace);
            interrupts_forget_results(&watcher->interrupts);
            recorder_unlock(recorder);
        }
        interrupts_serve(&watcher->interrupts,
                         now_ns() + pause_after(watcher, &pace, own_cpu_ns() - start));
    }
    return NULL;
}

bool instructions_stand_in(const struct record_options *options) {
    return !options->boot && !options->only.count;
}

void instructions_follow(struct recorder *recorder, uint32_t pid, enum subject_kind kind) {
    if (!recorder->watcher && !kind)
        return;
    if (!recorder->watcher) {
        recorder->watcher = zeroed(1, sizeof *recorder->watcher);
        recorder->watcher->recorder = recorder;
        start_thread(watch, recorder->watcher);
    }
    struct subject *before = subject_of(recorder->watcher, pid);
    if (before && (kind || before->kind == SUBJECT_EXEC))
        subject_end(recorder->watcher, before, true);
    if (kind)
        subject_begin(recorder->watcher, pid, kind, kind == SUBJECT_UNPROBED);
}

void instructions_control(struct recorder *recorder, enum meter_event event) {
    struct watcher *watcher = recorder->watcher;
    if (!watcher)
        return;
    VEC_EACH (subject, watcher->subjects) {
        VEC_EACH (thread, (*subject)->threads) {
            sampled_collect(watcher, *subject, thread);
            ledger_settle(recorder, &thread->watched, now_ns());
            if (event != METER_RESET)
                continue;
            ledger_clear(&thread->watched.ledger);
            tallies_clear(&thread->hits);
            thread->missed_ns = 0;
        }
        if (event == METER_RESET)
            (*subject)->process.row = NONE;
    }
    if (event == METER_RESET)
        tallies_clear(&watcher->tallies);
}

void instructions_update(struct recorder *recorder) {
    if (recorder->watcher && !recorder->finished)
        subjects_update(recorder->watcher, false);
}

void instructions_harvest(struct recorder *recorder) {
    struct watcher *watcher = recorder->watcher;
    if (!watcher)
        return;
    VEC_EACH (subject, watcher->subjects)
        if ((*subject)->kind)
            subject_end(watcher, *subject, false);
    tallies_harvest(recorder, &watcher->places, &watcher->tallies);
    recorder->profile.uncounted = !recorder->plans.count;
    if (watcher->unseen_ns > NOTABLE)
        profile_note(&recorder->profile,
                     "About %lu ms on a CPU is missing: it was spent by threads that ended before "
                     "they could be sampled.",
                     watcher->unseen_ns / MILLISECOND);
}

void instructions_release(const struct recorder *recorder) {
    if (recorder->watcher)
        interrupts_await_release(&recorder->watcher->interrupts);
}
