#include "record/unprobed.h"

#include "base/ticks.h"
#include "process/live_thread.h"
#include "process/tracee.h"
#include "record/catalogue.h"
#include "record/harvest/harvest.h"
#include "record/sample/sampler.h"
#include "record/tracker.h"

#include <stdio.h>
#include <string.h>

enum { SEARCH_PERIOD = 100 * MILLISECOND, NOTABLE = 10 * MILLISECOND };

struct unprobed_process {
    enum following following;
    struct watched_process watched;
    uint64_t image; // changes with each exec
    VEC(struct watched_thread *) threads;
    bool newborn;                 // all its time so far is part of the recording
    uint64_t seen_cpu_ns, cpu_ns; // the part that is accounted for, and all of it
};

struct unprobed {
    VEC(struct unprobed_process *) processes;
    uint64_t unseen_ns; // on a CPU, in threads that came and went between two looks
    uint64_t last_pid, next_search_ns;
};

// The auxiliary vector holds the addresses of the program and of its stack. 0 if it is hidden.
static uint64_t image_of(uint32_t pid) {
    uint64_t words[128] = {0}, image = 0;
    if (!read_proc((char *)words, sizeof words, "/proc/%u/auxv", pid))
        read_proc((char *)words, sizeof words, "/proc/%u/auxv", live_thread_of(pid));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        image = image * 31 + words[i];
    return image;
}

// Returns whether it has run since the last time.
static bool read_cpu_time(struct unprobed_process *process) {
    uint64_t before = process->cpu_ns, now = process_cpu_ns(process->watched.pid);
    process->cpu_ns = now ? now : before;
    return now != before;
}

static struct unprobed_process *process_of(const struct unprobed *unprobed, uint32_t pid) {
    VEC_EACH (process, unprobed->processes)
        if ((*process)->watched.pid == pid && (*process)->following)
            return *process;
    return NULL;
}

static struct unprobed_process *begin_process(struct recorder *recorder, uint32_t pid,
                                              enum following following, bool newborn) {
    struct unprobed_process *process = zeroed(1, sizeof *process);
    *process =
        (struct unprobed_process){.following = following,
                                  .image = image_of(pid),
                                  .newborn = newborn,
                                  .watched = {.pid = pid, .row = NONE, .start_ticks = ticks_now()}};
    if (following == FOLLOW_STARTED && !process->image) // its exec is not yet done
        process->following = FOLLOW_AFTER_EXEC;
    if (process->following != FOLLOW_AFTER_EXEC) {
        process->watched.program = track_program(recorder, pid) - 1;
        process->watched.parent_pid =
            watched_program(recorder->watched, process->watched.program)->parent_pid;
    }
    if (!newborn)
        read_cpu_time(process);
    process->seen_cpu_ns = process->cpu_ns;
    VEC_PUSH(recorder->unprobed->processes, process);
    sampler_expect_unprobed(recorder);
    return process;
}

static uint64_t ticks_at(const struct recorder *recorder, uint64_t ns) {
    return recorder->clock.ticks + clock_to_ticks(&recorder->clock, excess(ns, recorder->clock.ns));
}

// `birth_ns` is 0 where it is not known.
static void begin_thread(struct recorder *recorder, struct unprobed_process *process, uint32_t tid,
                         bool newborn, uint64_t birth_ns) {
    struct watched_thread *thread = zeroed(1, sizeof *thread);
    *thread = (struct watched_thread){.tid = tid,
                                      .process = &process->watched,
                                      .task = task_open(process->watched.pid, tid),
                                      .has_run = true};
    struct task_times times = {0};
    task_read_times(&thread->task, &times);
    uint64_t age_ns = newborn ? times.run_ns + times.queue_ns : 0;
    if (!newborn)
        process->seen_cpu_ns -= times.run_ns; // its end adds all of its time
    thread->start_ticks = birth_ns ? ticks_at(recorder, birth_ns)
                                   : ticks_now() - clock_to_ticks(&recorder->clock, age_ns);
    sampler_add_thread(recorder, thread);
    VEC_PUSH(process->threads, thread);
}

static void handle_birth(void *recorder, uint32_t pid, uint32_t tid, uint64_t at_ns) {
    struct unprobed_process *process = process_of(((struct recorder *)recorder)->unprobed, pid);
    if (process && process->threads.count && !sampler_has_thread(recorder, tid))
        begin_thread(recorder, process, tid, true, at_ns);
}

static uint64_t end_of(struct recorder *recorder, const struct watched_thread *thread) {
    if (!thread->ended)
        return ticks_now();
    if (thread->tid != thread->process->pid)
        return ticks_at(recorder, sampler_end_of(recorder, thread));
    bool ended_alone = now_ns() - thread->account.at_ns > SEARCH_PERIOD;
    return ended_alone ? ticks_at(recorder, thread->account.at_ns) : ticks_now();
}

static void end_thread(struct recorder *recorder, struct unprobed_process *process,
                       struct watched_thread *thread, bool ended) {
    harvest_thread(recorder, thread, end_of(recorder, thread), ended);
    process->seen_cpu_ns += thread->account.times.run_ns;
    sampler_remove_thread(recorder, thread);
    task_close(&thread->task);
    free(thread);
}

static void end_process(struct recorder *recorder, struct unprobed_process *process, bool ended) {
    VEC_EACH (thread, process->threads)
        end_thread(recorder, process, *thread, ended);
    if (process->following != FOLLOW_AFTER_EXEC)
        harvest_process(recorder, &process->watched, ticks_now());
    uint64_t unseen_ns = excess(process->cpu_ns, process->seen_cpu_ns);
    process->seen_cpu_ns += unseen_ns;
    if (process->following != FOLLOW_AFTER_EXEC)
        recorder->unprobed->unseen_ns += unseen_ns;
    VEC_FREE(process->threads);
    free(process->watched.title);
    sampler_remove_process(recorder, &process->watched);
    process->following = FOLLOW_NOT;
}

static void find_threads(struct recorder *recorder, struct unprobed_process *process) {
    bool newborn = process->threads.count || process->newborn;
    struct map known = {0};
    VEC_EACH (thread, process->threads)
        *map_at(&known, (*thread)->tid, 0) = 0;
    tids_t tids = tracee_list_threads((pid_t)process->watched.pid);
    VEC_EACH (tid, tids)
        if (map_get(&known, (uint32_t)*tid, 0) == NONE)
            begin_thread(recorder, process, (uint32_t)*tid, newborn, 0);
    VEC_FREE(tids);
    map_free(&known);
}

static void find_children(struct recorder *recorder, const struct task *task) {
    char *path = text_of("/proc/%u/task/%u/children", task->pid, task->tid), *word = NULL;
    FILE *list = fopen(path, "re");
    for (size_t size = 0; list && getdelim(&word, &size, ' ', list) > 0;) {
        uint32_t pid = (uint32_t)strtoul(word, NULL, 10);
        if (!process_of(recorder->unprobed, pid) && image_of(pid))
            begin_process(recorder, pid, FOLLOW_STARTED, true);
    }
    if (list)
        fclose(list);
    free(word);
    free(path);
}

// The first thread stays listed for as long as its process, so it is kept until then.
static void drop_ended_threads(struct recorder *recorder, struct unprobed_process *process) {
    size_t kept = 0;
    VEC_EACH (thread, process->threads) {
        if ((*thread)->ended && (*thread)->tid != process->watched.pid)
            end_thread(recorder, process, *thread, true);
        else
            process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
}

static bool has_any_run(const struct unprobed_process *process) {
    VEC_EACH (thread, process->threads)
        if ((*thread)->has_run)
            return true;
    return !process->threads.count;
}

// Only a thread that has run can have started anything.
static void search(struct recorder *recorder, struct unprobed_process *process) {
    find_threads(recorder, process);
    VEC_EACH (thread, process->threads) {
        if ((*thread)->has_run &&
            (process->following == FOLLOW_STARTED || recorder->options.children))
            find_children(recorder, &(*thread)->task);
        (*thread)->has_run = false;
    }
}

static void update(struct recorder *recorder, struct unprobed_process *process, bool searching) {
    uint32_t pid = process->watched.pid;
    bool ran = process->following == FOLLOW_AFTER_EXEC || read_cpu_time(process);
    if (!track_is_alive(recorder, pid)) {
        end_process(recorder, process, true);
        return;
    }
    drop_ended_threads(recorder, process);
    if (!ran && !has_any_run(process))
        return;
    uint64_t image = image_of(pid);
    if (image && (image != process->image || sampler_saw_exec(&process->watched))) {
        enum following next =
            process->following == FOLLOW_AFTER_EXEC ? FOLLOW_STARTED : process->following;
        uint64_t cpu_ns = process->cpu_ns;
        bool had_row = process->following != FOLLOW_AFTER_EXEC;
        end_process(recorder, process, true);
        struct unprobed_process *successor = begin_process(recorder, pid, next, !process->image);
        if (cpu_ns)
            successor->seen_cpu_ns = process->seen_cpu_ns;
        if (had_row && successor->following != FOLLOW_AFTER_EXEC)
            watched_program(recorder->watched, successor->watched.program)->follows_exec = true;
    } else if (process->following != FOLLOW_AFTER_EXEC) {
        if (image)
            track_description(recorder, &process->watched);
        if (searching || !process->threads.count)
            search(recorder, process);
    }
}

// The kernel's last pid shows cheaply whether any thread or process may have begun.
static bool search_is_due(struct unprobed *unprobed) {
    char text[128];
    read_proc(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    uint64_t last_pid = last ? strtoull(last, NULL, 10) : 0, now = now_ns();
    if (last_pid == unprobed->last_pid && now < unprobed->next_search_ns)
        return false;
    // The pid is given out a little before its task is listed, so the next look searches too.
    unprobed->next_search_ns = last_pid == unprobed->last_pid ? now + SEARCH_PERIOD : 0;
    unprobed->last_pid = last_pid;
    return true;
}

void unprobed_update(struct recorder *recorder) {
    struct unprobed *unprobed = recorder->unprobed;
    if (!unprobed || !unprobed->processes.count || recorder->finished)
        return;
    bool searching = search_is_due(unprobed);
    sampler_find_births(recorder, handle_birth);
    size_t kept = 0;
    for (size_t i = 0; i < unprobed->processes.count; i++) // more may be added meanwhile
        if (unprobed->processes.items[i]->following)
            update(recorder, unprobed->processes.items[i], searching);
    VEC_EACH (process, unprobed->processes) {
        if ((*process)->following)
            unprobed->processes.items[kept++] = *process;
        else
            free(*process);
    }
    unprobed->processes.count = kept;
}

void unprobed_follow(struct recorder *recorder, uint32_t pid, enum following following) {
    sampler_before_exec(recorder, pid);
    if (!recorder->unprobed)
        recorder->unprobed = zeroed(1, sizeof *recorder->unprobed);
    struct unprobed_process *before = process_of(recorder->unprobed, pid);
    if (before && (following || before->following == FOLLOW_AFTER_EXEC))
        end_process(recorder, before, true);
    if (following)
        begin_process(recorder, pid, following, following == FOLLOW_STARTED);
}

void unprobed_control(struct recorder *recorder, enum meter_event event) {
    sampler_control(recorder, event);
    if (!recorder->unprobed || event != METER_RESET)
        return;
    VEC_EACH (process, recorder->unprobed->processes)
        (*process)->watched.row = NONE;
    recorder->unprobed->unseen_ns = 0;
}

void unprobed_harvest(struct recorder *recorder) {
    struct unprobed *unprobed = recorder->unprobed;
    for (size_t i = 0; unprobed && i < unprobed->processes.count; i++) {
        if (unprobed->processes.items[i]->following)
            end_process(recorder, unprobed->processes.items[i], false);
    }
    sampler_harvest(recorder);
    recorder->profile.uncounted = unprobed && !catalogue_count(recorder->catalogue);
    if (unprobed && unprobed->unseen_ns > NOTABLE)
        profile_note(&recorder->profile,
                     "About %lu ms on a CPU is missing: it was spent by threads before "
                     "they could be sampled, or after their last sample.",
                     unprobed->unseen_ns / MILLISECOND);
}
