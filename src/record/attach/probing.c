#include "record/attach/probing.h"

#include "process/live_thread.h"
#include "record/attach/arena_sharing.h"
#include "record/attach/loading.h"
#include "record/attach/planning.h"
#include "record/attach/safepoint.h"
#include "record/control/request_server.h"
#include "record/launch/executable.h"
#include "record/sample/sampler.h"
#include "record/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PICKY_NS = 300 * MILLISECOND, // how long to hold out for a thread on its own stack
    PATIENCE_SECONDS = 5,
    PAUSE_US = 2000,
    MOST_SWEEPS = 3, // for threads that were inside a probe when the code was restored
};

struct job {
    pid_t pid;
    const char *runtime_path;
    struct recorder *recorder; // or NULL
    bool last_resort;
    unsigned sweeps;
    struct error *error;
};

// Each attempt starts afresh, since the process may have loaded something or run another program.
static bool persist(struct job *job, enum attempt (*try)(struct job *)) {
    enum attempt attempt = try(job); // which may have taken long to plan
    for (uint64_t start = now_ns(), waited = 0;
         attempt == AGAIN && waited < (uint64_t)PATIENCE_SECONDS * SECOND;
         waited = now_ns() - start) {
        job->last_resort = waited > PICKY_NS;
        usleep(PAUSE_US);
        attempt = try(job);
    }
    return attempt == DONE;
}

static enum attempt judge_reply(const struct job *job, const struct safepoint *safepoint,
                                enum reply reply) {
    if (reply == REPLY_TAKEN)
        fail(job->error, "process %d is already being profiled; watch it with 'tare top %d'",
             job->pid, job->pid);
    if (reply == REPLY_FORBIDDEN)
        fail(job->error,
             "a security policy forbids process %d to change its code; only --no-probes can look "
             "inside it",
             job->pid);
    if (reply == REPLY_FAILED && safepoint->header.reply != REPLY_FAILED) // no reply came
        tracee_refusal(job->pid, ETIMEDOUT, job->error);
    else if (reply == REPLY_FAILED)
        fail(job->error, "process %d has no memory or file descriptor to spare; try --no-probes",
             job->pid);
    return reply == REPLY_DONE ? DONE : reply <= REPLY_BUSY ? AGAIN : FAILED;
}

static enum attempt probe(struct job *job, struct safepoint *safepoint) {
    struct recorder *recorder = job->recorder;
    // Probes need the thread's storage. The threads that are held set up their own, and later ones
    // get it from the loader, but one whose storage is already made would start without.
    VEC_EACH (thread, safepoint->tracee.threads)
        if (target_awaits_birth(safepoint->target, thread))
            return AGAIN;
    safepoint->header.pid = (uint32_t)job->pid;
    safepoint->header.loader = target_module_list(safepoint->target);
    arena_offer(recorder, &safepoint->header);
    enum reply reply = safepoint_command(safepoint, COMMAND_OPEN);
    if (reply != REPLY_DONE)
        return reply == REPLY_JOINED ? DONE : judge_reply(job, safepoint, reply);
    bool shared = arena_share(recorder, &safepoint->header, job->error);
    reply = safepoint_command(safepoint, COMMAND_PROBE); // which closes the file either way
    if (!shared || judge_reply(job, safepoint, reply) != DONE)
        return FAILED;
    safepoint_admit_all(safepoint);
    return DONE;
}

static enum attempt plan_and_probe(struct job *job, struct target *target) {
    plan_for_target(job->recorder, target);
    sampler_hold_off(job->recorder);
    enum attempt attempt = load_runtime(target, job->last_resort, job->error);
    if (attempt == DONE) {
        struct safepoint safepoint;
        target_prepare_unwinding(target);
        attempt = safepoint_open(&safepoint, target, job->last_resort, job->error);
        if (attempt == DONE)
            attempt = probe(job, &safepoint);
        safepoint_close(&safepoint);
    }
    sampler_carry_on(job->recorder);
    return attempt;
}

static enum attempt try_to_put_in(struct job *job) {
    if (!tracee_check(job->pid, job->error))
        return FAILED;
    const char *obstacle = judge_executable(job->recorder, live_thread_of((uint32_t)job->pid),
                                            AT_FDCWD, "/proc/self/exe")
                               .reason;
    if (obstacle) {
        fail(job->error, "process %d cannot have probes: %s; try --no-probes", job->pid, obstacle);
        return FAILED;
    }
    struct target target;
    enum attempt attempt = AGAIN;
    bool opened = target_open(&target, job->pid, job->runtime_path, job->error);
    recorder_lock(job->recorder);
    bool covered = probes_cover(job->recorder, job->pid); // through an exec since it was listed
    recorder_unlock(job->recorder);
    if (covered)
        attempt = DONE;
    else if (opened)
        attempt = plan_and_probe(job, &target);
    target_close(&target);
    return attempt;
}

bool probes_put_in(struct recorder *recorder, pid_t pid, struct error *error) {
    struct job job = {pid, recorder->settings.runtime_path, recorder, .error = error};
    if (!tracee_exists(pid, error))
        return false;
    bool done = persist(&job, try_to_put_in);
    if (!done && tracee_is_ending(job.pid))
        tracee_refusal(job.pid, ESRCH, error);
    return done;
}

// An exec that fails comes back, so the process's memory has the last word.
static bool has_left(const struct recorder *recorder, const struct watched_process *process) {
    const struct arena_process *shared = &recorder->arena->processes[process->slot];
    uint32_t owner = 0;
    return LOAD(shared->in_exec) &&
           !(tracee_read((pid_t)live_thread_of(process->pid),
                         LOAD(shared->address) + offsetof(struct arena, recorder), &owner,
                         sizeof owner) &&
             owner == LOAD(recorder->arena->recorder));
}

bool probes_are_in(struct recorder *recorder) {
    EACH_PROCESS (process, recorder)
        if (!has_left(recorder, *process))
            return true;
    return false;
}

bool probes_cover(struct recorder *recorder, pid_t pid) {
    track_changes(recorder);
    EACH_PROCESS (process, recorder)
        if ((*process)->pid == (uint32_t)pid &&
            LOAD(recorder->arena->processes[(*process)->slot].troubles) & TROUBLE_NO_ACCESS)
            return !has_left(recorder, *process);
    return track_is_alive(recorder, (uint32_t)pid);
}

static enum attempt withdraw(struct job *job, struct target *target) {
    struct safepoint safepoint;
    enum attempt attempt = safepoint_open(&safepoint, target, job->last_resort, job->error);
    if (attempt == DONE) {
        safepoint.header.recorder = job->recorder ? LOAD(job->recorder->arena->recorder) : 0;
        enum reply reply = safepoint_command(&safepoint, COMMAND_WITHDRAW);
        job->sweeps += reply == REPLY_LINGERING;
        bool enough = reply == REPLY_TAKEN || job->sweeps == MOST_SWEEPS;
        attempt = enough ? DONE : judge_reply(job, &safepoint, reply);
    }
    safepoint_close(&safepoint);
    return attempt;
}

// A process that has ended, or runs another program, has no probes left. libc seems to be missing
// while its code is writable, as it is during a command whose tracer has died.
static enum attempt try_to_take_out(struct job *job) {
    struct target target;
    bool opened = target_open(&target, job->pid, job->runtime_path, job->error);
    enum attempt attempt = !target.commands ? DONE : opened ? withdraw(job, &target) : AGAIN;
    target_close(&target);
    return attempt != DONE && tracee_is_ending(job->pid) ? DONE : attempt;
}

static bool take_out_of(struct recorder *recorder, pid_t pid, struct error *error) {
    struct job job = {pid, recorder->settings.runtime_path, recorder, .error = error};
    // The thread that became ready waits for us inside a probe.
    job.sweeps = recorder->options.boot ? MOST_SWEEPS - 1 : 0;
    return persist(&job, try_to_take_out);
}

bool probes_take_out(struct recorder *recorder, struct error *error) {
    struct arena *arena = recorder->arena;
    bool done = true;
    __atomic_store_n(&arena->childless, true, __ATOMIC_SEQ_CST);
    for (uint32_t slot = 1; slot < at_most(LOAD(arena->process_pool.used), ARENA_PROCESSES);
         slot++) {
        pid_t pid = (pid_t)LOAD(arena->processes[slot].pid);
        struct error cause;
        if (pid > 0 && !take_out_of(recorder, pid, &cause))
            done = fail(error, "%s", cause.text);
    }
    STORE(arena->withdrawing, false);
    syscall(SYS_futex, &arena->withdrawing, FUTEX_WAKE, INT32_MAX);
    return done;
}

bool probes_clean_up(pid_t pid, const char *runtime_path, struct error *error) {
    return persist(&(struct job){pid, runtime_path, .error = error}, try_to_take_out);
}
