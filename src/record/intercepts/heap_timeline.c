// Looks at each process's live bytes from time to time. The older a process is, the less often.
#include "record/intercepts/state.h"

#include <sys/param.h>
#include <time.h>

enum { MOST_POINTS = 256, LONGEST_NAP = 20 * MILLISECOND };

struct heap_curve {
    uint64_t peak, due_ns, gap_ns;
    VEC(struct heap_point) points;
};

static void halve_points(struct heap_curve *curve) {
    struct heap_point *points = curve->points.items;
    for (size_t i = 0; i < MOST_POINTS / 2; i++)
        points[i] = (struct heap_point){.ns = points[2 * i + 1].ns,
                                        .bytes = MAX(points[2 * i].bytes, points[2 * i + 1].bytes)};
    curve->points.count = MOST_POINTS / 2;
    curve->gap_ns *= 2;
}

// A peak that came and went between two looks is not missed.
static void add_point(struct heap_curve *curve, struct heap_level level, uint64_t ns) {
    if (curve->points.count == MOST_POINTS)
        halve_points(curve);
    uint64_t bytes = level.peak > curve->peak ? level.peak : level.live;
    VEC_PUSH(curve->points, (struct heap_point){.ns = ns, .bytes = bytes});
    curve->peak = level.peak;
    curve->gap_ns = MAX(curve->gap_ns, MILLISECOND);
    curve->due_ns = ns + curve->gap_ns;
}

// Returns how long it is until the next look.
static uint64_t look(struct recorder *recorder) {
    uint64_t now = excess(now_ns(), recorder->clock.ns), nap = MIN(now / MOST_POINTS, LONGEST_NAP);
    EACH_PROCESS (process, recorder) {
        struct heap_curve *curve = &recorder->intercepts->curves[(*process)->slot];
        if ((*process)->slot && now >= curve->due_ns)
            add_point(curve, heap_level_of(recorder, (*process)->slot), now);
        if ((*process)->slot)
            nap = MIN(nap, curve->due_ns - now);
    }
    return MAX(nap, MILLISECOND);
}

static void *follow_heaps(void *argument) {
    struct recorder *recorder = argument;
    for (;;) {
        recorder_lock(recorder);
        uint64_t nap = recorder->finished ? 0 : look(recorder);
        recorder_unlock(recorder);
        if (!nap)
            return NULL;
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
}

void heap_timeline_start(struct recorder *recorder) {
    pthread_t thread;
    recorder->intercepts->curves = zeroed(ARENA_PROCESSES, sizeof *recorder->intercepts->curves);
    if (pthread_create(&thread, NULL, follow_heaps, recorder) == 0)
        pthread_detach(thread);
}

void heap_timeline_harvest(struct recorder *recorder, uint32_t process, uint32_t row) {
    struct heap_curve *curve = &recorder->intercepts->curves[process];
    const struct process *listed = &recorder->profile.processes.items[row];
    struct heap_level level = heap_level_of(recorder, process);
    if (!listed->pid || !level.peak)
        return;
    if (level.peak > curve->peak)
        add_point(curve, level, listed->end_ns);
    add_point(curve, level, listed->end_ns);
    VEC_EACH (point, curve->points)
        VEC_PUSH(recorder->profile.heap.timeline,
                 (struct heap_point){row, MIN(point->ns, listed->end_ns), point->bytes});
}

void heap_timeline_forget(struct recorder *recorder, uint32_t process) {
    struct heap_curve *curve = &recorder->intercepts->curves[process];
    VEC_FREE(curve->points);
    *curve = (struct heap_curve){0};
}
