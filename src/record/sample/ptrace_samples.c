// Chooses the threads that ptrace interrupts, and gives them what it has caught.
#include "record/sample/sampler_state.h"

#include "process/tracee.h"
#include "record/stops/foresight.h"

#include <sched.h>
#include <sys/param.h>

enum {
    LONGEST_GAP = 100 * MILLISECOND, // one interrupt stands for no more running than this
    LONGEST_WAY_GIVEN = 5,           // seconds
};

static void take_catch(struct sampler *sampler, struct sampled_thread *thread, struct catch *caught,
                       bool has_ended) {
    struct watched_thread *watched = thread->watched;
    uint64_t weight_ns = sampling_period(sampler->recorder, SOURCE_PTRACE);
    if (!watched->by_position && !has_ended) {
        weight_ns = MIN(excess(watched->account.times.run_ns, watched->sampled_run_ns),
                        LONGEST_GAP + 4 * weight_ns);
        watched->sampled_run_ns = watched->account.times.run_ns;
    }
    watched->process->sampled->exposure.seen |= caught->ignored;
    if (caught->unfinishable) {
        thread->unfinishable = caught->unfinishable;
        profile_note(&sampler->recorder->profile,
                     "A sample by ptrace found %s in %s, which may have returned early.",
                     watched->task.name, caught->unfinishable);
    }
    caught->sample.copy = caught->stack;
    thread->last_in_kernel = caught->in_kernel;
    take_hit(sampler, thread, &caught->sample,
             (struct hit){.weight_ns = weight_ns,
                          .in_kernel = caught->in_kernel,
                          .doubtful = caught->was_queued});
    caught->sample.tid = 0;
}

// Such threads are forgotten before the next look at them.
void take_catches_of_finished(struct sampler *sampler) {
    VEC_EACH (caught, sampler->interrupts.catches) {
        struct sampled_thread *thread = sampled_thread_of(sampler, caught->sample.tid);
        uint32_t slot = thread ? thread->watched->slot : 0;
        if (slot && LOAD(sampler->recorder->arena->threads[slot].end_ticks))
            take_catch(sampler, thread, caught, true);
    }
}

void take_catches(struct sampler *sampler) {
    VEC_EACH (caught, sampler->interrupts.catches) {
        struct sampled_thread *thread = sampled_thread_of(sampler, caught->sample.tid);
        if (thread)
            take_catch(sampler, thread, caught, thread->watched->ended);
    }
    sampler->interrupts.catches.count = 0;
    if (sampler->interrupts.spoiled_exec)
        profile_note(&sampler->recorder->profile,
                     "Process %u ran a program that cannot be read, during a sample by ptrace. If "
                     "that is set-user-id, it did not get its rights.",
                     sampler->interrupts.spoiled_exec);
    sampler->interrupts.spoiled_exec = 0;
}

// A thread that was woken stands in its system call for as long as it queues for a CPU, and is left
// alone until it has run for a while. The total of one that is on a CPU may be stale.
static bool is_worth_interrupting(const struct sampler *sampler,
                                  const struct sampled_thread *thread) {
    const struct watched_thread *watched = thread->watched;
    return thread->running && !interrupt_is_pending(&sampler->interrupts, watched->task.tid) &&
           (watched->by_position || !thread->last_in_kernel ||
            excess(watched->account.times.run_ns, watched->sampled_run_ns) * 2 >=
                sampling_period(sampler->recorder, SOURCE_PTRACE));
}

static bool can_use_position(const struct sampler *sampler, const struct watched_thread *thread) {
    return thread->slot && !thread->by_position && sampler->recorder->settings.positions;
}

// Returns why the thread cannot be interrupted, or NULL.
static const char *interrupt(struct sampler *sampler, struct sampled_thread *thread) {
    struct watched_thread *watched = thread->watched;
    struct sampled_process *process = watched->process->sampled;
    if (thread->by == BY_NOTHING)
        return "nor is ptrace";
    if (!process->judged && !watched->process->slot)
        process->harm = interrupts_would_harm(watched->task.tid);
    process->judged = true;
    if (process->harm)
        return process->harm;
    if (is_leaving(sampler->recorder, watched->process))
        return NULL;
    return interrupt_begin(&sampler->interrupts, watched->task.tid, watched->account.times.turns,
                           watched->task.tid == watched->process->pid &&
                               exposure_reaches_others(&process->exposure, &thread->exposed));
}

// For a thread whose stop would do `harm`.
static void spare(struct sampler *sampler, struct sampled_thread *thread, const char *harm) {
    struct recorder *recorder = sampler->recorder;
    struct watched_thread *watched = thread->watched;
    bool wants_position = watched->slot && !watched->by_position;
    if (wants_position && recorder->settings.traced && !sampler->has_marked)
        sampler->has_marked = leave_mark_for(recorder->profile.command);
    if (can_use_position(sampler, watched)) {
        account_hand_over(recorder, watched, &thread->by_stack);
        thread->by = BY_POSITION;
        position_sampler_begin(sampler, watched, watched->account.cpu);
        profile_note(&recorder->profile,
                     "A thread of %s was timed by its probes' position, which gives no lines, from "
                     "when it was found that %s.",
                     watched->task.name, harm);
    } else {
        profile_note(&recorder->profile, "A thread of %s lacks %s: %s.%s", watched->task.name,
                     watched->by_position ? "lines" : "samples", harm,
                     !wants_position ? ""
                     : sampler->has_marked
                         ? " Record the same command again, and its probes will time it."
                         : " Try --sampler probes.");
    }
}

void interrupt_thread(struct sampler *sampler, struct sampled_thread *thread) {
    const struct watched_thread *watched = thread->watched;
    const struct task *task = &watched->task;
    if (thread->unfinishable) {
        char *harm = text_of("a stop by ptrace could cut its %s short", thread->unfinishable);
        spare(sampler, thread, harm);
        free(harm);
        return;
    }
    if (exposure_forbids_stop(&watched->process->sampled->exposure, &thread->exposed, task,
                              watched->slot && !watched->by_position)) {
        spare(sampler, thread,
              "under ptrace a signal that it ignores could break another thread's wait");
        return;
    }
    const char *refusal = interrupt(sampler, thread);
    if (refusal && !tracee_is_ending((pid_t)task->tid))
        profile_note(&sampler->recorder->profile,
                     "%s lacks samples: perf_event_open is not %s here, and %s.", task->name,
                     sampler->recorder->options.source_chosen ? "used" : "allowed", refusal);
}

void interrupt_running(struct sampler *sampler) {
    VEC_EACH (thread, sampler->threads)
        if ((thread->by == BY_PTRACE || thread->by == BY_NOTHING) &&
            is_worth_interrupting(sampler, thread))
            interrupt_thread(sampler, thread);
}

bool has_unread_warning(const struct sampler *sampler) {
    VEC_EACH (caught, sampler->interrupts.catches)
        if (caught->ignored || caught->unfinishable)
            return true;
    return false;
}

// Attaching needs ptrace first.
bool may_interrupt(struct sampler *sampler, uint64_t now) {
    const struct recorder *recorder = sampler->recorder;
    if (now - sampler->way_given_ns > (uint64_t)LONGEST_WAY_GIVEN * SECOND)
        sampler->ways_given = 0;
    return recorder->on && !sampler->holds_off && !sampler->ways_given &&
           (recorder->root_pid || !recorder->options.target);
}

bool runs_only_elsewhere(const struct sampler *sampler) {
    int own = sched_getcpu();
    VEC_EACH (thread, sampler->threads)
        if (thread->running && thread->watched->account.cpu == own)
            return false;
    return true;
}

// Where the sampler takes the CPU from a server's client, the server has run out of work by the
// time it is looked at. From the server's own CPU it is caught at work. Returns that CPU, or -1.
int find_elusive(const struct sampler *sampler) {
    uint64_t most = sampling_period(sampler->recorder, SOURCE_PTRACE);
    int cpu = -1;
    VEC_EACH (thread, sampler->threads) {
        const struct watched_thread *watched = thread->watched;
        uint64_t missed = excess(watched->account.times.run_ns, watched->sampled_run_ns);
        if (thread->has_run && !thread->running && missed > most) {
            most = missed;
            cpu = watched->account.cpu;
        }
    }
    return cpu;
}
