#include "record/attach/attachment.h"

#include "process/tracee.h"
#include "record/attach/probing.h"
#include "record/control/control.h"
#include "record/messages.h"
#include "record/sample/events.h"
#include "record/sample/sampler.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ROUNDS = 8, // a parent that has no probes may never stop having children
    SEARCH_PERIOD = 200 * MILLISECOND,
    SEARCH_REST = 100, // times as long as the last search took
};

enum progress { SEEN, TRIED };

static uint32_t *progress_of(struct attachment *attachment, const struct descendant *process) {
    struct stat program = {0};
    char *path = text_of("/proc/%d/exe", process->pid);
    if (stat(path, &program) != 0)
        program.st_ino = 0;
    free(path);
    return map_at(&attachment->progress, process->birth << 32 | (uint32_t)process->pid,
                  program.st_ino);
}

static bool sample_only(struct recorder *recorder, pid_t pid, struct error *error) {
    if (!(events_allowed((uint32_t)pid) ? tracee_exists : tracee_check)(pid, error))
        return false;
    recorder_lock(recorder);
    track_pid(recorder, (uint32_t)pid, true);
    unprobed_follow(recorder, (uint32_t)pid, FOLLOW_ATTACHED);
    recorder_unlock(recorder);
    return true;
}

// A descendant that ends meanwhile is not worth a word.
static bool attach_to(struct attachment *attachment, pid_t pid, bool named) {
    struct recorder *recorder = attachment->recorder;
    struct error error;
    bool attached =
        (recorder->options.no_probes ? sample_only : probes_put_in)(recorder, pid, &error);
    if (!attached && (named || !tracee_is_ending(pid)))
        VEC_PUSH(attachment->refusals, error);
    attachment->attached += attached;
    return attached;
}

static bool is_recorded(struct recorder *recorder, pid_t pid) {
    recorder_lock(recorder);
    bool recorded = probes_cover(recorder, pid);
    recorder_unlock(recorder);
    return recorded;
}

// Parents come first, so that a child that is born meanwhile is either listed or followed.
static void attach_to_descendants(struct attachment *attachment) {
    bool tried = true;
    for (int round = 0; tried && round < MOST_ROUNDS; round++) {
        tried = false;
        descendants_update(&attachment->descendants, attachment->command);
        VEC_EACH (process, attachment->descendants) {
            if (!process->is_new || is_recorded(attachment->recorder, process->pid))
                continue;
            *progress_of(attachment, process) = TRIED;
            attach_to(attachment, process->pid, false);
            tried = true;
        }
    }
}

static void tell_refusals(struct attachment *attachment) {
    struct recorder *recorder = attachment->recorder;
    VEC_EACH (refusal, attachment->refusals) {
        message_send(recorder->command_socket, MESSAGE_WARNING, 0, refusal->text);
        profile_note(&recorder->profile, "Not recorded: %s.", refusal->text);
    }
    VEC_FREE(attachment->refusals);
}

// Planning and patching are no part of the recording, so its clock starts only now.
static void start_recording(struct recorder *recorder) {
    struct clock now = clock_start();
    recorder->profile.started_unix_ns += now.ns - recorder->clock.ns;
    recorder->clock.ns = now.ns;
    recorder->clock.ticks = now.ticks;
    control_apply(recorder, METER_RESET, NULL);
}

bool attachment_begin(struct attachment *attachment, struct recorder *recorder,
                      struct error *error) {
    const struct record_options *options = &recorder->options;
    *attachment = (struct attachment){.recorder = recorder, .command = getppid()};
    sampler_hold_off(recorder);
    if (options->children)
        attachment->descendants = descendants_start(options->targets, options->target_count);
    VEC_EACH (process, attachment->descendants)
        *progress_of(attachment, process) = TRIED;
    for (size_t i = 0; i < options->target_count; i++)
        if (!is_recorded(recorder, options->targets[i]))
            attach_to(attachment, options->targets[i], true);
    if (options->children)
        attach_to_descendants(attachment);
    if (!attachment->attached)
        *error = attachment->refusals.items[--attachment->refusals.count];
    recorder_lock(recorder);
    tell_refusals(attachment);
    if (attachment->attached)
        start_recording(recorder);
    recorder_unlock(recorder);
    sampler_carry_on(recorder);
    return attachment->attached;
}

static void attach_late(struct attachment *attachment, pid_t pid) {
    struct recorder *recorder = attachment->recorder;
    struct task task = task_open((uint32_t)pid, (uint32_t)pid);
    struct task_status status;
    task_read_status(&task, &status);
    task_close(&task);
    recorder_unlock(recorder);
    bool attached = attach_to(attachment, pid, false);
    recorder_lock(recorder);
    if (attached)
        profile_note(&recorder->profile,
                     "%s was found only after it had started, so its first calls are missing.",
                     task.name);
    tell_refusals(attachment);
}

// A process must be seen twice, since one that has just been born may yet join by itself.
void attachment_update(struct attachment *attachment) {
    struct recorder *recorder = attachment->recorder;
    uint64_t start = now_ns();
    if (!attachment->descendants.count || recorder->options.no_probes ||
        start < attachment->next_search_ns)
        return;
    recorder_unlock(recorder);
    descendants_update(&attachment->descendants, attachment->command);
    uint64_t rest = MAX((uint64_t)SEARCH_PERIOD, (now_ns() - start) * SEARCH_REST);
    recorder_lock(recorder);
    VEC_EACH (process, attachment->descendants) {
        if (probes_cover(recorder, process->pid))
            continue;
        uint32_t *progress = progress_of(attachment, process), before = *progress;
        *progress = before == NONE ? SEEN : TRIED;
        if (before == SEEN)
            attach_late(attachment, process->pid);
    }
    attachment->next_search_ns = now_ns() + rest;
}

bool attachment_clean_up(const struct record_options *options, const char *runtime_path,
                         struct error *error) {
    descendants_t known = descendants_start(options->targets, options->target_count);
    bool done = true;
    int round = 0;
    do {
        VEC_EACH (process, known) {
            struct error cause;
            if (process->is_new && !probes_clean_up(process->pid, runtime_path, &cause))
                done = fail(error, "%s", cause.text);
        }
    } while (options->children && ++round < MOST_ROUNDS && descendants_update(&known, getpid()));
    VEC_FREE(known);
    return done;
}
