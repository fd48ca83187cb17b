#include "record/harvest/harvest.h"

#include "base/ticks.h"
#include "meters/arena.h"
#include "record/catalogue.h"
#include "record/harvest/boot.h"
#include "record/harvest/module_names.h"
#include "record/harvest/node_times.h"
#include "record/harvest/tree_import.h"
#include "record/intercepts/intercepts.h"
#include "record/sample/sampler.h"

#include <limits.h>
#include <unistd.h>

enum { OWN_ROWS = 1024, OWN_NODES = 1000000, LONG_PLANNING = SECOND / 2 };

// Finished threads of one type in one program, once there are too many for a row each.
struct summed_row {
    uint32_t thread;
    struct map nodes;
};

struct thread_rows {
    uint32_t own; // how many finished threads have one each
    VEC(struct summed_row) summed;
    struct map summed_of;
};

struct thread_rows *thread_rows_create(void) {
    return zeroed(1, sizeof(struct thread_rows));
}

static const struct program *program_of(const struct recorder *recorder,
                                        const struct watched_process *process) {
    return watched_program(recorder->watched, process->program);
}

static uint32_t add_process(struct recorder *recorder, const struct watched_process *process,
                            uint32_t pid) {
    const struct program *program = program_of(recorder, process);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return (uint32_t)VEC_PUSH(
        recorder->profile.processes,
        (struct process){.name = program->name,
                         .command = pid ? program->command : program->name,
                         .host = profile_text(&recorder->profile, host),
                         .pid = pid,
                         .is_exec = pid && program->follows_exec && !process->forked,
                         .parent_pid = pid ? process->parent_pid : 0,
                         .start_ns = clock_since_start(&recorder->clock, process->start_ticks)});
}

static bool has_room_for_rows(const struct recorder *recorder) {
    return recorder->rows->own < OWN_ROWS &&
           recorder->profile.nodes.count < at_most(recorder->settings.max_nodes, OWN_NODES);
}

// Where there is no room for its threads, a process shares one row, with no pid, with its
// namesakes.
static uint32_t process_row(struct recorder *recorder, struct watched_process *process,
                            bool may_share) {
    if (process->row != NONE)
        return process->row;
    if (!may_share)
        return process->row = add_process(recorder, process, process->pid);
    uint32_t *row =
        map_at(&recorder->rows->summed_of, (uintptr_t)program_of(recorder, process)->name, NONE);
    if (*row == NONE)
        *row = add_process(recorder, process, 0);
    return *row;
}

static uint32_t add_thread(struct recorder *recorder, const struct watched_thread *thread,
                           const char *type, uint32_t process, uint32_t tid) {
    struct profile *profile = &recorder->profile;
    uint32_t root = (uint32_t)VEC_PUSH(
        profile->nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
    return (uint32_t)VEC_PUSH(
        profile->threads,
        (struct thread){.type = type,
                        .id = tid,
                        .process = process,
                        .tid = tid,
                        .root = root,
                        .start_ns = clock_since_start(&recorder->clock, thread->start_ticks)});
}

static struct summed_row *summed_row(struct recorder *recorder, const struct watched_thread *thread,
                                     const char *type) {
    bool process_lives = thread->process->meters || thread->tid != thread->process->pid;
    uint32_t process = process_row(recorder, thread->process, !process_lives);
    uint32_t *index = map_at(&recorder->rows->summed_of, (uintptr_t)type, process);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(
            recorder->rows->summed,
            (struct summed_row){.thread = add_thread(recorder, thread, type, process, 0)});
    return &recorder->rows->summed.items[*index];
}

static void add_times(struct recorder *recorder, struct thread *row,
                      const struct watched_thread *thread, uint64_t end_ns) {
    const struct time_account *account = &thread->account;
    for (int state = 0; state < OS_STATES; state++)
        row->os_ns[state] += account->os_ns[state];
    row->unobserved_ns += unobserved_of(recorder, thread);
    if (end_ns > row->end_ns)
        row->end_ns = end_ns;
    recorder->profile.samples += account->samples;
}

uint32_t harvest_thread(struct recorder *recorder, struct watched_thread *thread,
                        uint64_t end_ticks, bool ended) {
    struct profile *profile = &recorder->profile;
    struct task_status status;
    uint64_t end_ns = clock_since_start(&recorder->clock, end_ticks);
    if (thread->slot && !LOAD(recorder->arena->processes[thread->process->slot].in_exec))
        task_read_status(&thread->task, &status);
    sampler_settle(recorder, thread, recorder->clock.ns + end_ns);
    const char *type = *thread->task.name ? profile_text(profile, thread->task.name)
                                          : program_of(recorder, thread->process)->name;

    struct summed_row own = {0}, *row = &own;
    if (ended && !has_room_for_rows(recorder))
        row = summed_row(recorder, thread, type);
    else
        own.thread = add_thread(recorder, thread, type,
                                process_row(recorder, thread->process, false), thread->tid);
    recorder->rows->own += ended && row == &own;
    profile->threads.items[row->thread].summed += row != &own;
    add_times(recorder, &profile->threads.items[row->thread], thread, end_ns);
    sampler_keep_stacks(recorder, thread, profile->threads.items[row->thread].root);
    if (!thread->slot)
        return row->thread;
    import_thread_tree(recorder, thread,
                       clock_to_ticks(&recorder->clock, end_ns) + recorder->clock.ticks,
                       row->thread, row == &own ? NULL : &row->nodes, ended);
    boot_note_thread(recorder, thread, end_ticks);
    return row->thread;
}

static void note_troubles(struct recorder *recorder, const struct watched_process *process) {
    static const struct {
        uint32_t trouble;
        const char *text;
    } notes[] = {
        {TROUBLE_SHARED_STORAGE,
         "ran a task on another thread's storage (clone without CLONE_SETTLS); where both ran at "
         "once, their counts and paths may be inexact"},
        {TROUBLE_NO_COUNTER,
         "forbade itself the cycle counter; its later calls are counted and not timed"},
        {TROUBLE_GUESSED_CALLER,
         "made calls through code with no unwind table, such as generated code; their counts are "
         "exact, and their callers are the likeliest"},
        {TROUBLE_NO_ACCESS,
         "has a child or a program that was not recorded: it was in another pid "
         "namespace, or had another user or root, and could not reach the recording"},
        {TROUBLE_NO_ROOM,
         "has threads that were not recorded: its limit on memory (ulimit -v or -d) left "
         "no room for them, at 15 GB each; --no-probes needs none"},
        {TROUBLE_NO_METERS, "has no meters in this profile: it had changed its user or its root, "
                            "and could not reach the recording"},
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (LOAD(recorder->arena->processes[process->slot].troubles) & notes[i].trouble)
            profile_note(&recorder->profile, "%s %s.", program_of(recorder, process)->name,
                         notes[i].text);
}

void harvest_process(struct recorder *recorder, struct watched_process *process,
                     uint64_t end_ticks) {
    uint32_t row = process_row(recorder, process, !process->meters && !has_room_for_rows(recorder));
    recorder->profile.processes.items[row].end_ns = clock_since_start(&recorder->clock, end_ticks);
    if (recorder->profile.processes.items[row].pid) {
        recorder->profile.processes.items[row].title =
            profile_text(&recorder->profile, process->title);
        recorder->profile.processes.items[row].peak_resident_bytes = process->peak_resident_bytes;
    }
    intercepts_harvest_process(recorder, process, row);
    note_troubles(recorder, process);
    if (process->meters)
        meters_harvest(process->meters, &recorder->profile, row,
                       (struct meter_clock){recorder->clock.ticks, end_ticks,
                                            recorder->clock.ticks_per_second});
}

static void harvest_latency(struct recorder *recorder, uint32_t function,
                            const struct arena_latency *shared) {
    struct latency latency = {.function = catalogue_index(recorder->catalogue, function)};
    if (latency.function == NONE)
        return;
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        uint64_t count = LOAD(shared->buckets[i]);
        if (count)
            VEC_PUSH(latency.ns.buckets, (struct bucket){i, count});
        latency.ns.count += count;
    }
    latency.ns.sum = LOAD(shared->sum);
    latency.ns.min = ~LOAD(shared->inverted_min);
    latency.ns.max = LOAD(shared->max);
    if (latency.ns.count)
        VEC_PUSH(recorder->profile.latencies, latency);
}

void harvest_recording(struct recorder *recorder, bool complete) {
    struct profile *profile = &recorder->profile;
    profile->complete = complete;
    finish_times(recorder);
    profile->lost_events += LOAD(recorder->arena->lost_events);
    profile->wall_ns = stopwatch_read(&recorder->recorded, now_ns());
    if (recorder->options.timed.count) {
        const struct arena_timing *timing = arena_timing(recorder->arena, &recorder->settings);
        for (uint32_t i = 0; i < ARENA_TIMED; i++)
            if (LOAD(timing->latency_owners[i]))
                harvest_latency(recorder, LOAD(timing->latency_owners[i]), &timing->latencies[i]);
    }
    if (recorder->intercepts)
        intercepts_note_earlier_waits(recorder);
    if (recorder->options.boot)
        boot_harvest(recorder);
    uint64_t planning_ns = catalogue_planning_ns(recorder->catalogue);
    if (planning_ns > LONG_PLANNING && planning_ns > profile->wall_ns / 10 &&
        !recorder->options.boot)
        profile_note(profile,
                     "Planning new modules took %.1f s, which is in no function's time. The next "
                     "run finds the plans in the cache.",
                     (double)planning_ns / SECOND);
    if (complete)
        catalogue_check_patterns(recorder->catalogue, boot_ready_ticks(recorder->boot));
    name_modules(profile);
}

void harvest_forget(struct recorder *recorder) {
    struct profile *profile = &recorder->profile;
    profile->processes.count = profile->threads.count = profile->nodes.count =
        profile->waits.count = profile->slowest.count = 0;
    profile->samples = recorder->rows->own = 0;
    meters_free(&profile->meters);
    profile->meters = (struct meters){0};
    VEC_EACH (row, recorder->rows->summed)
        map_free(&row->nodes);
    VEC_FREE(recorder->rows->summed);
    map_free(&recorder->rows->summed_of);
    EACH_PROCESS (process, recorder)
        (*process)->row = NONE;
    if (recorder->intercepts)
        intercepts_reset(recorder);
}
