#include "record/attach/probing.h"

#include "record/attach/loading.h"
#include "record/attach/meeting.h"
#include "record/attach/open_calls.h"
#include "record/control.h"
#include "record/executable.h"
#include "record/postmaster.h"
#include "record/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PICKY_NS = 300 * MILLISECOND, // how long to hold out for a thread on its own stack
    PATIENCE_SECONDS = 5,
    PAUSE_US = 2000,
    MOST_SWEEPS = 3, // for threads that were inside a probe when the code was restored
};

struct errand {
    pid_t pid;
    const char *runtime_path;
    struct recorder *recorder; // or NULL
    bool last_resort;
    unsigned sweeps;
    struct error *error;
};

// Each attempt starts afresh, since the process may have loaded something or run another program.
static bool persist(struct errand *errand, enum attempt (*try)(struct errand *)) {
    enum attempt attempt = try(errand); // which may have taken long to plan
    for (uint64_t start = now_ns(), waited = 0;
         attempt == AGAIN && waited < (uint64_t)PATIENCE_SECONDS * SECOND;
         waited = now_ns() - start) {
        errand->last_resort = waited > PICKY_NS;
        usleep(PAUSE_US);
        attempt = try(errand);
    }
    return attempt == DONE;
}

static enum attempt judge_reply(const struct errand *errand, enum reply reply) {
    if (reply == REPLY_TAKEN)
        fail(errand->error, "process %d is already being profiled; watch it with 'tare top %d'",
             errand->pid, errand->pid);
    if (reply == REPLY_FORBIDDEN)
        fail(errand->error,
             "a security policy forbids process %d to change its code; only --no-probes can look "
             "inside it",
             errand->pid);
    if (reply == REPLY_FAILED)
        fail(errand->error, "process %d has no memory or file descriptor to spare; try --no-probes",
             errand->pid);
    return reply == REPLY_DONE ? DONE : reply <= REPLY_BUSY ? AGAIN : FAILED;
}

static bool adopt_arena(struct recorder *recorder, const struct meeting *meeting,
                        struct error *error) {
    char *path = text_of("/proc/%d/fd/%d", meeting->target->pid, meeting->sheet.file);
    bool adopted = recorder_use_arena(recorder, open(path, O_RDWR | O_CLOEXEC), error);
    free(path);
    if (!adopted)
        return false;
    recorder->arena->childless = true;
    start_thread(answer_mail, recorder);
    while (!PEEK(recorder->arena->recorder)) // until then the runtime would not notice our death
        sched_yield();
    return true;
}

static enum attempt probe(struct errand *errand, struct meeting *meeting,
                          struct open_calls *calls) {
    struct recorder *recorder = errand->recorder;
    meeting->sheet.recorder = 0;
    meeting->sheet.pid = (uint32_t)errand->pid;
    meeting->sheet.loader = calls->loader;
    enum attempt attempt = judge_reply(errand, meeting_order(meeting, ORDER_OPEN));
    if (attempt != DONE)
        return attempt;
    bool adopted = adopt_arena(recorder, meeting, errand->error);
    enum reply reply = meeting_order(meeting, ORDER_PROBE); // which closes the file either way
    if (!adopted || judge_reply(errand, reply) != DONE)
        return FAILED;
    VEC_EACH (hijack, meeting->hijacks) {
        open_calls_find(calls, meeting->target, hijack->thread);
        meeting_admit(meeting, hijack, calls->frames.items, calls->frames.count);
    }
    recorder_lock(recorder);
    control_apply(recorder, METER_RESET, NULL); // the recording starts now
    recorder_unlock(recorder);
    return DONE;
}

static enum attempt plan_and_probe(struct errand *errand, struct target *target) {
    struct open_calls calls;
    enum attempt attempt = FAILED;
    if (open_calls_plan(&calls, errand->recorder, target, errand->error))
        attempt = load_runtime(target, errand->last_resort, errand->error);
    if (attempt == DONE) {
        struct meeting meeting;
        attempt = meeting_open(&meeting, target, errand->last_resort, errand->error);
        if (attempt == DONE)
            attempt = probe(errand, &meeting, &calls);
        meeting_close(&meeting);
    }
    open_calls_free(&calls);
    return attempt;
}

static enum attempt try_to_put_in(struct errand *errand) {
    if (!tracee_check(errand->pid, errand->error))
        return FAILED;
    const char *obstacle =
        judge_executable(errand->recorder, (uint32_t)errand->pid, AT_FDCWD, "/proc/self/exe")
            .reason;
    if (obstacle) {
        fail(errand->error, "process %d cannot have probes: %s; try --no-probes", errand->pid,
             obstacle);
        return FAILED;
    }
    struct target target;
    enum attempt attempt = AGAIN;
    if (target_open(&target, errand->pid, errand->runtime_path, errand->error))
        attempt = plan_and_probe(errand, &target);
    target_close(&target);
    return attempt;
}

bool probes_put_in(struct recorder *recorder, struct error *error) {
    struct errand errand = {recorder->options.target, recorder->settings.runtime_path, recorder,
                            .error = error};
    bool done = persist(&errand, try_to_put_in);
    if (!done && tracee_is_ending(errand.pid))
        tracee_refusal(errand.pid, ESRCH, error);
    return done;
}

bool probes_are_in(struct recorder *recorder) {
    EACH_PROCESS (process, recorder) {
        const struct arena_process *shared = &recorder->arena->processes[(*process)->slot];
        uint32_t owner = 0;
        if (PEEK(shared->in_exec))
            return tracee_read(recorder->options.target,
                               PEEK(shared->address) + offsetof(struct arena, recorder), &owner,
                               sizeof owner) &&
                   owner == PEEK(recorder->arena->recorder);
    }
    return true;
}

static enum attempt withdraw(struct errand *errand, struct target *target) {
    struct meeting meeting;
    enum attempt attempt = meeting_open(&meeting, target, errand->last_resort, errand->error);
    if (attempt == DONE) {
        meeting.sheet.recorder = errand->recorder ? PEEK(errand->recorder->arena->recorder) : 0;
        enum reply reply = meeting_order(&meeting, ORDER_WITHDRAW);
        errand->sweeps += reply == REPLY_LINGERING;
        bool enough = reply == REPLY_TAKEN || errand->sweeps == MOST_SWEEPS;
        attempt = enough ? DONE : judge_reply(errand, reply);
    }
    meeting_close(&meeting);
    return attempt;
}

// A process that has ended, or runs another program, has no probes left.
static enum attempt try_to_take_out(struct errand *errand) {
    struct target target;
    bool opened = target_open(&target, errand->pid, errand->runtime_path, errand->error);
    enum attempt attempt = !target.orders ? DONE : opened ? withdraw(errand, &target) : FAILED;
    target_close(&target);
    return attempt == FAILED && tracee_is_ending(errand->pid) ? DONE : attempt;
}

static bool take_out_of(struct recorder *recorder, pid_t pid, struct error *error) {
    struct errand errand = {pid, recorder->settings.runtime_path, recorder, .error = error};
    // The thread that became ready waits for us inside a probe.
    errand.sweeps = recorder->options.boot ? MOST_SWEEPS - 1 : 0;
    return persist(&errand, try_to_take_out);
}

bool probes_take_out(struct recorder *recorder, struct error *error) {
    struct arena *arena = recorder->arena;
    bool done = true;
    __atomic_store_n(&arena->childless, true, __ATOMIC_SEQ_CST);
    if (recorder->options.target)
        return take_out_of(recorder, recorder->options.target, error);
    for (uint32_t slot = 1; slot < at_most(PEEK(arena->process_pool.used), ARENA_PROCESSES);
         slot++) {
        pid_t pid = (pid_t)PEEK(arena->processes[slot].pid);
        if (pid > 0)
            done &= take_out_of(recorder, pid, error);
    }
    POKE(arena->withdrawing, false);
    syscall(SYS_futex, &arena->withdrawing, FUTEX_WAKE, INT32_MAX);
    return done;
}

bool probes_clean_up(pid_t pid, const char *runtime_path, struct error *error) {
    return persist(&(struct errand){pid, runtime_path, .error = error}, try_to_take_out);
}
