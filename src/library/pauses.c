// There is no lock here, because a collector may suspend any thread at any instruction and then
// end its own pause. The clock is read inside each loop, so times follow the order of the changes.
#include "library/pauses.h"

#include "library/arena.h"
#include "library/clock.h"
#include "meters/windows.h"

static const uint64_t ONE_CHANGE = (uint64_t)1 << 32;

static uint32_t open_pauses(uint64_t turn) {
    return (uint32_t)turn;
}

static void clear(struct meter_pauses *pauses, uint64_t at) {
    STORE(pauses->marks, 0);
    for (size_t i = 0; i < METER_WINDOWS; i++) {
        STORE(pauses->windows[i].behind, 0);
        STORE(pauses->windows[i].worst_ns, 0);
        STORE(pauses->windows[i].overrun, false);
    }
    STORE(pauses->cleared_at, at);
}

static void log_latest_stretch(struct meter_arena *arena) {
    struct meter_pauses *pauses = &arena->header.pauses;
    struct pause_mark *log = arena_at(arena, pauses->log), next;
    uint64_t cleared_at = LOAD(arena->header.cleared[GROUP_PAUSES].at);
    if (pauses->cleared_at < cleared_at)
        clear(pauses, cleared_at);
    if (!pause_mark_after(log, pauses->marks, cleared_at, pauses->start, pauses->end, &next))
        return;
    pause_windows_slide(pauses->windows, log, pauses->marks, next, clock_ticks_per_ns());
    struct pause_mark *mark = &log[(pauses->marks + 1) % METER_PAUSE_LOG];
    STORE(mark->end, next.end);
    STORE(mark->paused, next.paused);
    STORE(pauses->marks, pauses->marks + 1);
}

uint64_t pauses_enter(struct meter_arena *arena) {
    struct meter_pauses *pauses = &arena->header.pauses;
    uint64_t turn = LOAD(pauses->turn), now;
    do
        now = arena_now(arena);
    while (!SWAP_IF(pauses->turn, &turn, turn + ONE_CHANGE + 1));
    if (!open_pauses(turn)) {
        log_latest_stretch(arena);
        STORE(pauses->start, larger(now, pauses->end + 1)); // readers take that to mean open
    }
    return now;
}

uint64_t pauses_leave(struct meter_arena *arena) {
    struct meter_pauses *pauses = &arena->header.pauses;
    uint64_t turn = LOAD(pauses->turn), now;
    do {
        now = arena_now(arena);
        if (open_pauses(turn) == 1)
            STORE(pauses->end, now);
    } while (!SWAP_IF(pauses->turn, &turn, turn + ONE_CHANGE - 1));
    return now;
}
