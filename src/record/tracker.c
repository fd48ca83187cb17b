#include "record/tracker.h"
#include "protocol/rows.h"

#include "base/command_line.h"
#include "base/ticks.h"
#include "meters/arena.h"
#include "process/live_thread.h"
#include "process/tracee.h"
#include "record/arena_memory.h"
#include "record/calls/call_tables.h"
#include "record/harvest/harvest.h"
#include "record/harvest/trees.h"
#include "record/intercepts/intercepts.h"
#include "record/sample/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_DESCRIPTION = 20 * MILLISECOND, LONGEST_DESCRIPTION = SECOND };

// A pid that the recording waits for.
struct awaited {
    uint32_t pid;
    int descriptor;  // readable once it ends, or -1
    bool unfollowed; // it now runs something that is not recorded
};

struct tracker {
    VEC(struct awaited) awaited;
    uint32_t changes_seen;
    uint64_t meter_bytes; // their regions follow the arena in its file
};

struct tracker *tracker_create(void) {
    return zeroed(1, sizeof(struct tracker));
}

bool track_is_behind(const struct recorder *recorder) {
    return LOAD(recorder->arena->changes) != recorder->tracker->changes_seen;
}

// Nothing can be read once the process has ended. A young one is asked more often.
void track_description(struct recorder *recorder, struct watched_process *process) {
    uint64_t now = now_ns(), start = clock_monotonic(&recorder->clock, process->start_ticks);
    uint64_t age = excess(process->described_ns, start);
    if (now < MAX(start, process->described_ns) +
                  MIN(MAX(age / 2, FIRST_DESCRIPTION), LONGEST_DESCRIPTION))
        return;
    process->described_ns = now;
    char text[1024];
    size_t size = read_proc(text, sizeof text, "/proc/%u/cmdline", process->pid);
    uint64_t peak = (uint64_t)tracee_status((pid_t)process->pid, "VmHWM") << 10;
    if (!size || LOAD(recorder->arena->processes[process->slot].in_exec))
        return;
    char *command = command_line_from_proc(text, size);
    bool is_own =
        strcmp(command, watched_program(recorder->watched, process->program)->command) != 0;
    // One that was attached to may have set it earlier. Then its first word is no program's name.
    const char *name = watched_program(recorder->watched, process->program)->name;
    is_own |= strstr(text, ": ") ||
              (strchr(basename(text), ' ') &&
               (!strchr(name, ' ') || strncmp(basename(text), name, strlen(name)) != 0));
    free(process->title);
    process->title = is_own ? text_of("%s", text) : NULL;
    process->peak_resident_bytes = MAX(process->peak_resident_bytes, peak);
    free(command);
}

static struct awaited *awaited_of(const struct recorder *recorder, uint32_t pid) {
    VEC_EACH (awaited, recorder->tracker->awaited)
        if (awaited->pid == pid)
            return awaited;
    return NULL;
}

void track_pid(struct recorder *recorder, uint32_t pid, bool followed) {
    struct awaited *awaited = awaited_of(recorder, pid);
    if (awaited && awaited->unfollowed != followed)
        return; // nothing has changed
    if (awaited)
        awaited->unfollowed = !followed;
    else
        VEC_PUSH(recorder->tracker->awaited,
                 (struct awaited){pid, (int)syscall(SYS_pidfd_open, pid, 0), !followed});
    recorder_wake(recorder);
}

bool track_is_alive(const struct recorder *recorder, uint32_t pid) {
    return awaited_of(recorder, pid);
}

size_t track_awaited_count(const struct recorder *recorder) {
    return recorder->tracker->awaited.count;
}

int track_awaited_descriptor(const struct recorder *recorder, size_t index) {
    return recorder->tracker->awaited.items[index].descriptor;
}

static uint32_t processes_used(const struct recorder *recorder) {
    return at_most(LOAD(recorder->arena->process_pool.used), ARENA_PROCESSES);
}

size_t track_survivors(const struct recorder *recorder) {
    size_t count = 0;
    VEC_EACH (awaited, recorder->tracker->awaited)
        count += !awaited->unfollowed;
    return count;
}

// A program that may not read the counter leaves 0.
static uint64_t or_now(uint64_t ticks) {
    return ticks ? ticks : ticks_now();
}

static void watch_process(struct recorder *recorder, uint32_t slot) {
    const struct arena_process *shared = &recorder->arena->processes[slot];
    uint32_t pid = LOAD(shared->pid), program = LOAD(shared->image) - 1,
             forked_from = LOAD(shared->forked_from);
    if (!pid || pid > INT_MAX || program >= watched_program_count(recorder->watched))
        return;
    struct watched_process *process = zeroed(1, sizeof *process);
    *process = (struct watched_process){
        .slot = slot,
        .pid = pid,
        .program = program,
        .row = NONE,
        .forked = forked_from,
        .parent_pid =
            forked_from ? forked_from : watched_program(recorder->watched, program)->parent_pid,
        .start_ticks = or_now(LOAD(shared->start_ticks))};
    if (!process->forked)
        watched_program(recorder->watched, program)->start_ticks = process->start_ticks;
    watched_set_process(recorder->watched, slot, process);
    if (!awaited_of(recorder, pid))
        track_pid(recorder, pid, true);
}

static void watch_thread(struct recorder *recorder, uint32_t slot, struct watched_process *process,
                         bool running) {
    const struct arena_thread *shared = &recorder->arena->threads[slot];
    struct watched_thread *thread = zeroed(1, sizeof *thread);
    *thread = (struct watched_thread){.slot = slot,
                                      .tid = LOAD(shared->tid),
                                      .process = process,
                                      .cpu = -1,
                                      .task = {.stat = -1, .schedstat = -1},
                                      .start_ticks = or_now(LOAD(shared->start_ticks))};
    if (running)
        thread->task = task_open(process->pid, thread->tid);
    watched_add_thread(recorder->watched, thread);
    sampler_add_thread(recorder, thread);
}

struct ending {
    struct recorder *recorder;
    const struct watched_process *process;
    uint64_t end_ticks;
};

static bool end_thread(struct watched_thread *thread, void *context) {
    const struct ending *ending = context;
    struct recorder *recorder = ending->recorder;
    uint32_t *owner = &recorder->arena->thread_owners[thread->slot];
    bool finished = LOAD(*owner) == thread_owner(thread->process->slot, THREAD_FINISHED);
    if (!finished && thread->process != ending->process)
        return false;
    harvest_thread(recorder, thread,
                   finished ? or_now(LOAD(recorder->arena->threads[thread->slot].end_ticks))
                            : ending->end_ticks,
                   true);
    calls_end_thread(recorder, thread);
    if (thread->process != ending->process) {
        tree_clear(recorder, thread);
        STORE(*owner, thread_owner(thread->process->slot, THREAD_SPARE));
    }
    sampler_remove_thread(recorder, thread);
    task_close(&thread->task);
    free(thread);
    return true;
}

// Harvests and forgets the threads that have finished, and all those of `process`.
static void end_threads(struct recorder *recorder, const struct watched_process *process,
                        uint64_t end_ticks) {
    watched_remove_threads(recorder->watched, end_thread,
                           &(struct ending){recorder, process, end_ticks});
}

static void await_starting(struct recorder *recorder) {
    uint32_t *starting = recorder->arena->known_programs.starting;
    for (size_t i = 0; i < MOST_STARTING; i++) {
        uint32_t pid = LOAD(starting[i]);
        if (pid && COMPARE_AND_SWAP(starting[i], pid, 0) && !awaited_of(recorder, pid))
            track_pid(recorder, pid, true);
    }
}

void track_changes(struct recorder *recorder) {
    struct arena *arena = recorder->arena;
    recorder->tracker->changes_seen = LOAD(arena->changes);
    if (recorder->finished)
        return;
    clock_update(&recorder->clock);
    await_starting(recorder);
    for (uint32_t slot = 1, used = processes_used(recorder); slot < used; slot++)
        if (!watched_process(recorder->watched, slot) && LOAD(arena->process_owners[slot]))
            watch_process(recorder, slot);
    for (uint32_t slot = 1, used = at_most(LOAD(arena->thread_pool.used), ARENA_THREADS);
         slot < used; slot++) {
        uint32_t owner = LOAD(arena->thread_owners[slot]), stage = owner % THREAD_STAGES;
        struct watched_process *process = watched_process(recorder->watched, owner / THREAD_STAGES);
        if (process && !watched_thread(recorder->watched, slot) &&
            (stage == THREAD_RUNNING || stage == THREAD_FINISHED))
            watch_thread(recorder, slot, process, stage == THREAD_RUNNING);
    }
    end_threads(recorder, NULL, 0);
}

static void release(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t divisor,
                    uint32_t process) {
    for (uint32_t entry = at_most(LOAD(pool->used), size); entry-- > 1;) {
        if (LOAD(owners[entry]) / divisor != process)
            continue;
        STORE(owners[entry], 0);
        if (entry < LOAD(pool->hint))
            STORE(pool->hint, entry);
    }
}

static void release_process(struct recorder *recorder, struct watched_process *process) {
    struct arena *arena = recorder->arena;
    uint32_t slot = process->slot, chunks = arena_node_count(&recorder->settings) / CHUNK_NODES;
    intercepts_release(recorder, process);
    trees_release(recorder, slot);
    calls_forget_process(recorder, slot);
    release(&arena->chunk_pool, arena->chunk_owners, chunks, 1, slot);
    release(&arena->thread_pool, arena->thread_owners, ARENA_THREADS, THREAD_STAGES, slot);
    __atomic_fetch_sub(&arena->nodes_used, LOAD(arena->processes[slot].nodes), __ATOMIC_SEQ_CST);
    STORE(arena->processes[slot].pid, 0);
    STORE(arena->process_owners[slot], 0);
    if (slot < LOAD(arena->process_pool.hint))
        STORE(arena->process_pool.hint, slot);
    for (struct request_slot *request = arena->request_slots;
         request < arena->request_slots + ARENA_REQUESTS; request++)
        if (LOAD(request->pid) == process->pid && !awaited_of(recorder, process->pid))
            STORE(request->stage, REQUEST_FREE); // it was killed while it held one
    if (process->meters) {
        madvise(process->meters, METER_ARENA_SIZE, MADV_REMOVE);
        arena_unmap_part(recorder, process->meters, METER_ARENA_SIZE);
    }
    watched_set_process(recorder->watched, slot, NULL);
    free(process->title);
    free(process);
}

static void end_process(struct recorder *recorder, struct watched_process *process) {
    uint64_t end = LOAD(recorder->arena->processes[process->slot].exit_ticks), now = ticks_now();
    if (end < process->start_ticks || end > now)
        end = now;
    end_threads(recorder, process, end);
    harvest_process(recorder, process, end);
    sampler_remove_process(recorder, process);
    release_process(recorder, process);
}

static uint64_t end_processes_of(struct recorder *recorder, uint32_t pid) {
    uint64_t end = 0;
    track_changes(recorder);
    EACH_PROCESS (process, recorder) {
        if ((*process)->pid == pid) {
            end = LOAD(recorder->arena->processes[(*process)->slot].exit_ticks);
            end_process(recorder, *process);
        }
    }
    return end;
}

uint32_t track_program(struct recorder *recorder, uint32_t pid) {
    if (!recorder->intercepts)
        intercepts_start(recorder);
    struct program program = {
        .pid = pid, .module = NONE, .exec_ticks = end_processes_of(recorder, pid)};
    program.follows_exec = program.exec_ticks;
    if (!watched_program_count(recorder->watched))
        program.exec_ticks = LOAD(recorder->arena->launch_ticks);
    struct task task = task_open(pid, pid);
    struct task_status status = {0};
    task_read_status(&task, &status);
    task_close(&task);
    char *command = task_command(pid);
    program.parent_pid = status.parent_pid;
    program.name = profile_text(&recorder->profile, task.name);
    program.command = profile_text(&recorder->profile, command);
    free(command);
    track_pid(recorder, pid, true);
    sampler_prepare(recorder);
    uint32_t image = watched_add_program(recorder->watched, program) + 1;
    calls_add_program(recorder, pid, image);
    return image;
}

static bool has_died(const struct awaited *awaited) {
    if (awaited->descriptor >= 0)
        return poll(&(struct pollfd){awaited->descriptor, POLLIN, 0}, 1, 0) > 0;
    struct task task = task_open(awaited->pid, live_thread_of(awaited->pid));
    struct task_status status;
    bool died = !task_read_status(&task, &status) || status.state == 'Z';
    task_close(&task);
    return died;
}

void track_deaths(struct recorder *recorder) {
    for (size_t i = 0; i < recorder->tracker->awaited.count;) {
        struct awaited awaited = recorder->tracker->awaited.items[i];
        if (!has_died(&awaited)) {
            i++;
            continue;
        }
        track_changes(recorder); // or its last children would be missed, and itself awaited anew
        recorder->tracker->awaited.items[i] =
            recorder->tracker->awaited.items[--recorder->tracker->awaited.count];
        if (awaited.descriptor >= 0)
            close(awaited.descriptor);
        if (!recorder->finished)
            end_processes_of(recorder, awaited.pid);
    }
    EACH_PROCESS (process, recorder)
        track_description(recorder, *process);
}

void track_harvest_all(struct recorder *recorder, uint64_t now) {
    EACH_THREAD (thread, recorder) {
        const struct arena_process *shared = &recorder->arena->processes[(*thread)->process->slot];
        harvest_thread(recorder, *thread, LOAD(shared->in_exec) ? LOAD(shared->exit_ticks) : now,
                       false);
    }
    EACH_PROCESS (process, recorder)
        harvest_process(recorder, *process, now);
}

uint64_t track_meters(struct recorder *recorder, uint32_t slot) {
    struct watched_process *process = watched_process(recorder->watched, slot);
    if (!process)
        return 0;
    if (process->meters) {
        profile_note(&recorder->profile,
                     "%s holds more than one copy of libtare, and only the first one's meters are "
                     "recorded; link them all with libtare.so.",
                     watched_program(recorder->watched, process->program)->name);
        return 0;
    }
    uint64_t offset =
        table_offset(&recorder->settings, ARENA_THREADS) + recorder->tracker->meter_bytes;
    void *region = arena_map_part(recorder, offset, METER_ARENA_SIZE);
    if (!region)
        return 0;
    if (!recorder->on)
        meters_control(region, METER_STOP);
    recorder->tracker->meter_bytes += METER_ARENA_SIZE;
    process->meters = region;
    return offset;
}
