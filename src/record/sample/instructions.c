#include "record/sample/watcher.h"

#include "record/catalogue.h"
#include "record/sample/sampler.h"
#include "record/sample/time_account.h"

#include <string.h>
#include <sys/param.h>

enum {
    EAGER_PERIOD = MILLISECOND, // for a new process, which may be a short one
    EAGER_FOR = 20 * MILLISECOND,
    INTERRUPT_PERIOD = 2 * MILLISECOND,
    EVENT_PERIOD = 5 * MILLISECOND, // looks then only find states, threads and children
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
    pace->idle_looks++;
    subjects_update(watcher, search_is_due(pace));
    VEC_EACH (subject, watcher->subjects)
        VEC_EACH (thread, (*subject)->threads)
            if (!thread->watched.ended && sampled_look(watcher, *subject, thread))
                pace->idle_looks = 0;
}

static uint64_t period_after(const struct watcher *watcher, const struct pace *pace,
                             uint64_t cost_ns) {
    uint64_t rate = watcher->recorder->options.rate;
    if (rate && !watcher->reach)
        return SECOND / rate;
    uint64_t period = now_ns() - LOAD(watcher->newest_ns) < EAGER_FOR ? EAGER_PERIOD
                      : pace->idle_looks > IDLE_LOOKS                 ? IDLE_PERIOD
                      : watcher->reach                                ? EVENT_PERIOD
                                                                      : INTERRUPT_PERIOD;
    return MAX(period, MIN(cost_ns * REST, LONGEST_PERIOD));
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
    wake_promptly();
    for (;;) {
        uint64_t start = own_cpu_ns();
        if (take_lock(watcher)) {
            watcher->prepared = true;
            if (recorder->root_pid && !recorder->finished) // attaching needs ptrace first
                look(watcher, &pace);
            interrupts_forget_results(&watcher->interrupts);
            recorder_unlock(recorder);
        }
        // An uneven period cannot keep step with the program.
        uint64_t period = period_after(watcher, &pace, own_cpu_ns() - start);
        interrupts_serve(&watcher->interrupts, now_ns() + period / 2 + (uint64_t)random() % period);
    }
    return NULL;
}

bool instructions_stand_in(const struct record_options *options) {
    return !options->boot && !options->only.count;
}

bool instructions_have_events(uint32_t pid) {
    struct event_stream trial = {0};
    bool allowed = events_open(&trial, pid, REACH_USER, SECOND, false);
    events_close(&trial);
    return allowed;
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
            account_settle(recorder, &thread->watched, now_ns());
            if (event != METER_RESET)
                continue;
            account_clear(&thread->watched.account);
            tallies_clear(&thread->hits);
            thread->missed_ns = 0;
        }
        if (event == METER_RESET)
            (*subject)->process.row = NONE;
    }
    if (event == METER_RESET) {
        tallies_clear(&watcher->tallies);
        watcher->unseen_ns = 0;
    }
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
    recorder->profile.uncounted = !catalogue_count(recorder);
    if (watcher->unseen_ns > NOTABLE)
        profile_note(&recorder->profile,
                     "About %lu ms on a CPU is missing: it was spent by threads before "
                     "they could be sampled.",
                     watcher->unseen_ns / MILLISECOND);
}

void instructions_release(const struct recorder *recorder) {
    if (recorder->watcher)
        interrupts_await_release(&recorder->watcher->interrupts);
}
