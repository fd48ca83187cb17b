#include "library/inherit.h"

#include "library/spans.h"
#include "library/states.h"

static tare_id state_name(const struct thread_meters *lane, uint64_t state) {
    return state ? cell_name(cell_at(lane, state)->key) : 0;
}

void heirloom_take(struct heirloom *heirloom) {
    struct meter_arena *arena = session_arena_if_open();
    const struct thread_meters *lane = this_thread.lane;
    heirloom->runs_begun = arena ? LOAD(arena->header.runs_begun) : 0;
    heirloom->has_lane = arena && lane;
    if (!heirloom->has_lane)
        return;
    const struct meter_thread *thread = arena_at(arena, lane->shared.thread);
    heirloom->type = (tare_id)thread->type;
    heirloom->id = thread->id;
    heirloom->depth = lane->shared.depth;
    for (uint32_t level = 0; level < heirloom->depth; level++) {
        const struct meter_frame *frame = &lane->frames[1 + level];
        heirloom->spans[level].name = cell_name(cell_at(lane, frame->cell)->key);
        heirloom->spans[level].token = frame->token;
    }
    heirloom->lost_track = lane->lost_track;
    heirloom->state = state_name(lane, lane->shared.state);
    heirloom->pushed = lane->pushed;
    for (uint32_t level = 0; level < smaller(lane->pushed, METER_DEPTH); level++)
        heirloom->saved_states[level] = state_name(lane, lane->saved_states[level]);
}

void heirloom_restore(const struct heirloom *heirloom) {
    struct meter_arena *arena = session_arena_if_open();
    this_thread = (struct this_thread){.ready = NOT_READY};
    if (arena)
        spans_forked(arena, heirloom->runs_begun);
    struct thread_meters *lane = heirloom->has_lane ? lane_enter() : NULL;
    if (!lane)
        return;
    struct meter_thread *thread = arena_at(arena, lane->shared.thread);
    STORE(thread->id, heirloom->id);
    STORE(thread->type, heirloom->type);
    for (uint32_t level = 0; level < heirloom->depth; level++)
        span_resume(lane, heirloom->spans[level].name, heirloom->spans[level].token);
    lane->lost_track = heirloom->lost_track;
    lane->pushed = heirloom->pushed;
    for (uint32_t level = 0; level < smaller(lane->pushed, METER_DEPTH); level++)
        lane->saved_states[level] = state_cell(lane, heirloom->saved_states[level]);
    state_switch(lane, state_cell(lane, heirloom->state));
    lane_leave(lane);
}
