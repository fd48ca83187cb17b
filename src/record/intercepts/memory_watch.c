// Looks at each process's memory from time to time: its peak resident size, and under --heap the
// bytes that it has live. The older a process is, the less often.
#include "protocol/heap.h"
#include "record/intercepts/state.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    MOST_POINTS = 256,
    RESIDENT_LOOKS = 8, // in each doubling of a process's age
    SHORTEST_RESIDENT_GAP = 10 * MILLISECOND,
    LONGEST_HEAP_NAP = 100 * MILLISECOND,
};

struct memory_watch {
    uint64_t resident_bytes, resident_due_ns;
    uint64_t heap_peak, heap_due_ns, heap_gap_ns;
    VEC(struct heap_point) points;
};

// The kernel has this figure only while the process lives.
static void read_resident(struct memory_watch *watch, uint32_t pid) {
    static const char field[] = "\nVmHWM:";
    char status[4096];
    read_proc(status, sizeof status, "/proc/%u/status", pid);
    const char *line = strstr(status, field);
    if (line)
        watch->resident_bytes = strtoull(line + strlen(field), NULL, 10) * 1024;
}

static void halve_points(struct memory_watch *watch) {
    struct heap_point *points = watch->points.items;
    for (size_t i = 0; i < MOST_POINTS / 2; i++)
        points[i] = (struct heap_point){.ns = points[2 * i + 1].ns,
                                        .bytes = MAX(points[2 * i].bytes, points[2 * i + 1].bytes)};
    watch->points.count = MOST_POINTS / 2;
    watch->heap_gap_ns *= 2;
}

// A peak that came and went between two looks is not missed.
static void add_point(struct memory_watch *watch, struct heap_level level, uint64_t ns) {
    if (watch->points.count == MOST_POINTS)
        halve_points(watch);
    uint64_t bytes = level.peak > watch->heap_peak ? level.peak : level.live;
    VEC_PUSH(watch->points, (struct heap_point){.ns = ns, .bytes = bytes});
    watch->heap_peak = level.peak;
    watch->heap_gap_ns = MAX(watch->heap_gap_ns, MILLISECOND);
    watch->heap_due_ns = ns + watch->heap_gap_ns;
}

static bool is_replaced(const struct recorder *recorder, const struct watched_process *process) {
    return LOAD(recorder->arena->processes[process->slot].in_exec);
}

// Returns when the next look is due.
static uint64_t look(struct recorder *recorder, const struct watched_process *process,
                     uint64_t now) {
    struct memory_watch *watch = &recorder->intercepts->watches[process->slot];
    if (now >= watch->resident_due_ns) {
        uint64_t age = excess(now, clock_since_start(&recorder->clock, process->start_ticks));
        if (!is_replaced(recorder, process))
            read_resident(watch, process->pid);
        watch->resident_due_ns =
            now + MIN(MAX(age / RESIDENT_LOOKS, SHORTEST_RESIDENT_GAP), SECOND);
    }
    if (!recorder->settings.heap)
        return watch->resident_due_ns;
    if (now >= watch->heap_due_ns)
        add_point(watch, heap_level_of(recorder, process->slot), now);
    return MIN(watch->resident_due_ns, watch->heap_due_ns);
}

static void *watch_memory(void *argument) {
    struct recorder *recorder = argument;
    uint64_t longest = recorder->settings.heap ? LONGEST_HEAP_NAP : SECOND;
    for (bool finished = false; !finished;) {
        recorder_lock(recorder);
        uint64_t now = excess(now_ns(), recorder->clock.ns);
        uint64_t due = now + MIN(MAX(now / RESIDENT_LOOKS, MILLISECOND), longest);
        finished = recorder->finished;
        EACH_PROCESS (process, recorder) {
            uint64_t next = finished ? due : look(recorder, *process, now);
            due = MIN(due, next);
        }
        recorder_unlock(recorder);
        uint64_t nap = MAX(excess(due, now), MILLISECOND);
        nanosleep(&(struct timespec){(time_t)(nap / SECOND), (long)(nap % SECOND)}, NULL);
    }
    return NULL;
}

void memory_watch_start(struct recorder *recorder) {
    pthread_t thread;
    recorder->intercepts->watches = zeroed(ARENA_PROCESSES, sizeof *recorder->intercepts->watches);
    if (pthread_create(&thread, NULL, watch_memory, recorder) == 0)
        pthread_detach(thread);
}

void memory_watch_harvest(struct recorder *recorder, const struct watched_process *process,
                          uint32_t index) {
    struct memory_watch *watch = &recorder->intercepts->watches[process->slot];
    struct process *row = &recorder->profile.processes.items[index];
    uint64_t at_exit =
        LOAD(resident_peaks(recorder->arena, &recorder->settings)->bytes[process->slot]);
    if (!at_exit && !is_replaced(recorder, process))
        read_resident(watch, process->pid);
    row->peak_resident_bytes = MAX(row->peak_resident_bytes, MAX(at_exit, watch->resident_bytes));
    if (!recorder->settings.heap || !row->pid)
        return;
    struct heap_level level = heap_level_of(recorder, process->slot);
    if (level.peak > watch->heap_peak)
        add_point(watch, level, row->end_ns);
    add_point(watch, level, row->end_ns);
    VEC_EACH (point, watch->points)
        if (level.peak)
            VEC_PUSH(recorder->profile.heap.timeline,
                     (struct heap_point){index, MIN(point->ns, row->end_ns), point->bytes});
}

void memory_watch_forget(struct recorder *recorder, uint32_t process) {
    struct memory_watch *watch = &recorder->intercepts->watches[process];
    VEC_FREE(watch->points);
    *watch = (struct memory_watch){0};
}
