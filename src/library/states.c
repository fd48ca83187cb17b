#include "library/states.h"

__thread uint64_t tare_state_mask_;

enum change { SET, PUSH, POP };

ALWAYS_INLINE void switch_at(struct thread_meters *lane, uint64_t state, uint64_t now) {
    uint64_t left = lane->shared.state, start = lane->shared.state_start;
    STORE(lane->shared.state_start, now);
    STORE(lane->shared.state, state);
    if (LIKELY(left))
        lane_add_interval(lane, left, start, elapsed(start, now));
}

uint32_t state_cell(struct thread_meters *lane, tare_id name) {
    return lane_cell(lane, SPAN_STATE, name, lane->shared.thread);
}

void state_switch(struct thread_meters *lane, uint32_t state) {
    switch_at(lane, state, arena_now(lane->arena));
}

void states_end(struct thread_meters *lane) {
    state_switch(lane, 0);
    lane->pushed = 0;
    lane->lost_track = false;
}

ALWAYS_INLINE bool fits_the_stack(const struct thread_meters *lane, enum change change) {
    return change == SET || (change == PUSH ? lane->pushed : lane->pushed - 1) < METER_DEPTH;
}

// `state` is not used for a pop.
ALWAYS_INLINE void apply(struct thread_meters *lane, enum change change, uint64_t state,
                         uint64_t now) {
    if (change == PUSH)
        lane->saved_states[lane->pushed++] = (uint32_t)lane->shared.state;
    if (change == POP)
        state = lane->saved_states[--lane->pushed];
    else if (state)
        SOLE_ADD(cell_at(lane, state)->entries, 1);
    switch_at(lane, state, now);
}

// A change that is made while recording is stopped goes unseen. So that its time is not given to
// the wrong state, the first such change puts the thread into this one.
static void lose_track(struct thread_meters *lane, uint64_t when) {
    when = larger(when, LOAD(lane->arena->header.cleared[GROUP_STATES].at));
    switch_at(lane, state_cell(lane, tare_name("(unknown)")), when);
    lane->pushed = 0;
    lane->lost_track = true;
}

static void change_while_recording(struct thread_meters *lane, enum change change, tare_id name) {
    if (tare_state_mask_ && !lane->lost_track) // it lost track before there was an arena
        lose_track(lane, lane->arena->header.opened_at);
    if (fits_the_stack(lane, change)) {
        uint32_t state = state_cell(lane, name);
        apply(lane, change, state, arena_now(lane->arena));
    } else if (change == PUSH) {
        lane->pushed++;
        arena_fault(lane->arena, FAULT_TOO_DEEP);
    } else if (lane->pushed) {
        lane->pushed--;
    } else if (lane->lost_track) {
        lose_track(lane, arena_now(lane->arena));
    } else {
        arena_fault(lane->arena, FAULT_UNBALANCED_POP);
    }
}

SLOW_PATH void enter_and_change(tare_id name, enum change change) {
    bool recording = is_recording();
    if (!recording && tare_state_mask_)
        return;
    struct thread_meters *lane = session_arena_if_open() ? lane_enter() : NULL;
    if (lane) {
        if (recording)
            change_while_recording(lane, change, name);
        else
            lose_track(lane, arena_now(lane->arena));
        lane_leave(lane);
    }
    tare_state_mask_ = !recording;
}

ALWAYS_INLINE void change_state(enum change change, tare_id name) {
    if (lane_is_ready() && LIKELY(!tare_state_mask_)) {
        struct thread_meters *lane = this_thread.lane;
        uint64_t state =
            change == POP ? 0 : lane_known_cell(lane, SPAN_STATE, name, lane->shared.thread);
        if (LIKELY((state || change == POP) && fits_the_stack(lane, change))) {
            lane_hold();
            apply(lane, change, state, lane_now(lane));
            lane_leave(lane);
            return;
        }
    }
    enter_and_change(name, change);
}

void tare_state(tare_id name) {
    change_state(SET, name);
}

void tare_state_push(tare_id name) {
    change_state(PUSH, name);
}

void tare_state_pop(void) {
    change_state(POP, 0);
}
