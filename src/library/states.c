#include "library/states.h"

#include "library/names.h"

__thread uint64_t tare_state_mask_;

enum change { SET, PUSH, POP };

ALWAYS_INLINE void switch_at(struct thread_meters *meters, uint64_t state, uint64_t now) {
    uint64_t left = meters->shared.state, start = meters->shared.state_start;
    STORE(meters->shared.state_start, now);
    STORE(meters->shared.state, state);
    if (LIKELY(left))
        thread_add_interval(meters, left, start, now);
}

uint32_t state_cell(struct thread_meters *meters, tare_id name) {
    return thread_cell(meters, SPAN_STATE, name, meters->shared.thread);
}

void state_switch(struct thread_meters *meters, uint32_t state) {
    switch_at(meters, state, arena_now(meters->arena));
}

void states_end(struct thread_meters *meters) {
    state_switch(meters, 0);
    meters->pushed = 0;
    meters->lost_track = false;
}

ALWAYS_INLINE bool fits_the_stack(const struct thread_meters *meters, enum change change) {
    return change == SET || (change == PUSH ? meters->pushed : meters->pushed - 1) < METER_DEPTH;
}

// `state` is not used for a pop. Unless it `is_known` it may be 0.
ALWAYS_INLINE void apply(struct thread_meters *meters, enum change change, uint64_t state,
                         bool is_known, uint64_t now) {
    if (change == PUSH)
        meters->saved_states[meters->pushed++] = (uint32_t)meters->shared.state;
    if (change == POP)
        state = meters->saved_states[--meters->pushed];
    else if (is_known || state)
        OWN_ADD(cell_at(meters, state)->entries, 1);
    switch_at(meters, state, now);
}

// A change that is made while recording is stopped goes unseen. So that its time is not given to
// the wrong state, the first such change puts the thread into this one.
static void lose_track(struct thread_meters *meters, uint64_t when) {
    when = larger(when, LOAD(meters->arena->header.cleared[GROUP_STATES].at));
    switch_at(meters, state_cell(meters, name_intern(meters->arena, "(unknown)")), when);
    meters->pushed = 0;
    meters->lost_track = true;
}

static void change_while_recording(struct thread_meters *meters, enum change change, tare_id name) {
    if (tare_state_mask_ && !meters->lost_track) // it lost track before there was an arena
        lose_track(meters, meters->arena->header.opened_at);
    if (fits_the_stack(meters, change)) {
        uint32_t state = state_cell(meters, name);
        apply(meters, change, state, false, arena_now(meters->arena));
    } else if (change == PUSH) {
        meters->pushed++;
        arena_fault(meters->arena, FAULT_TOO_DEEP);
    } else if (meters->pushed) {
        meters->pushed--;
    } else if (meters->lost_track) {
        lose_track(meters, arena_now(meters->arena));
    } else {
        arena_fault(meters->arena, FAULT_UNBALANCED_POP);
    }
}

SLOW_PATH void enter_and_change(tare_id name, enum change change) {
    bool recording = is_recording();
    if (!recording && tare_state_mask_)
        return;
    struct thread_meters *meters = arena_if_open() ? thread_enter() : NULL;
    if (meters) {
        if (recording)
            change_while_recording(meters, change, name);
        else
            lose_track(meters, arena_now(meters->arena));
        thread_leave(meters);
    }
    tare_state_mask_ = !recording;
}

ALWAYS_INLINE struct recent_state *recent_state(struct thread_meters *meters, tare_id name) {
    return &meters->states[name / CACHE_LINE % RECENT_STATES];
}

// For a state that is not among the recent ones, or does not fit. The meters are held.
SLOW_PATH void look_up_and_change(tare_id name, enum change change, struct thread_meters *meters) {
    uint64_t state = thread_known_cell(meters, SPAN_STATE, name, meters->shared.thread);
    bool is_quick = state && fits_the_stack(meters, change);
    if (is_quick) {
        *recent_state(meters, name) = (struct recent_state){name, (uint32_t)state};
        apply(meters, change, state, true, thread_now(meters));
    }
    thread_leave(meters);
    if (!is_quick)
        enter_and_change(name, change);
}

ALWAYS_INLINE void change_state(enum change change, tare_id name) {
    if (!thread_is_ready() || !LIKELY(!tare_state_mask_)) {
        enter_and_change(name, change);
        return;
    }
    thread_hold();
    struct thread_meters *meters = this_thread.meters;
    const struct recent_state *recent = recent_state(meters, name);
    if (!LIKELY(change == POP || recent->name == name) || !LIKELY(fits_the_stack(meters, change))) {
        look_up_and_change(name, change, meters);
        return;
    }
    apply(meters, change, recent->cell, true, thread_now(meters));
    thread_leave(meters);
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
