#include "meters/windows.h"

#define MS UINT64_C(1000000)

const uint64_t meter_window_ns[METER_WINDOWS] = {
    MS / 10, MS / 5,   MS / 2,   MS,       2 * MS,    5 * MS,    10 * MS,   20 * MS,
    50 * MS, 100 * MS, 200 * MS, 500 * MS, 1000 * MS, 2000 * MS, 5000 * MS, 10000 * MS,
};

static struct pause_mark mark_at(const struct pause_mark *log, uint64_t number) {
    const struct pause_mark *mark = &log[number % METER_PAUSE_LOG];
    return number ? (struct pause_mark){LOAD(mark->end), LOAD(mark->paused)}
                  : (struct pause_mark){0};
}

bool pause_mark_after(const struct pause_mark *log, uint64_t marks, uint64_t began, uint64_t start,
                      uint64_t end, struct pause_mark *next) {
    struct pause_mark last = mark_at(log, marks);
    uint64_t length = elapsed(larger(larger(start, began), last.end), end);
    *next = (struct pause_mark){end, last.paused + length};
    return length;
}

// The last mark that ends by `time`, from `behind` on. It gallops, since a quiet spell may leave a
// great many behind at once, and this runs inside the program's pause.
static uint64_t last_mark_by(const struct pause_mark *log, uint64_t marks, uint64_t behind,
                             uint64_t time) {
    for (uint64_t step = 1; step;)
        if (step <= marks - behind && mark_at(log, behind + step).end <= time) {
            behind += step;
            step *= 2;
        } else {
            step /= 2;
        }
    return behind;
}

static void slide(struct pause_window *window, uint64_t window_ns, const struct pause_mark *log,
                  uint64_t marks, struct pause_mark next, double ticks_per_ns) {
    uint64_t width = (uint64_t)((double)window_ns * ticks_per_ns);
    uint64_t left = elapsed(width, next.end);
    uint64_t oldest = elapsed(METER_PAUSE_LOG - 1, marks);
    if (window->behind < oldest && mark_at(log, oldest).end > left)
        STORE(window->overrun, true);
    uint64_t behind =
        last_mark_by(log, marks, smaller(larger(window->behind, oldest), marks), left);
    STORE(window->behind, behind);

    struct pause_mark first = behind < marks ? mark_at(log, behind + 1) : next;
    uint64_t before =
        larger(mark_at(log, behind).paused, elapsed(elapsed(left, first.end), first.paused));
    uint64_t paused = elapsed(before, next.paused);
    uint64_t paused_ns = paused < width ? (uint64_t)((double)paused / ticks_per_ns) : window_ns;
    if (paused_ns > window->worst_ns) {
        STORE(window->worst_end, next.end);
        STORE(window->worst_ns, paused_ns);
    }
}

void pause_windows_slide(struct pause_window windows[METER_WINDOWS], const struct pause_mark *log,
                         uint64_t marks, struct pause_mark next, double ticks_per_ns) {
    for (size_t i = 0; i < METER_WINDOWS; i++)
        if (windows[i].worst_ns < meter_window_ns[i] && !windows[i].overrun)
            slide(&windows[i], meter_window_ns[i], log, marks, next, ticks_per_ns);
}
