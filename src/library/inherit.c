#include "library/inherit.h"

#include "library/spans.h"
#include "library/states.h"

static tare_id state_name(const struct thread_meters *meters, uint64_t state) {
    return state ? cell_name(cell_at(meters, state)->key) : 0;
}

void inheritance_save(struct inheritance *saved) {
    struct meter_arena *arena = arena_if_open();
    const struct thread_meters *meters = this_thread.meters;
    saved->runs_begun = arena ? LOAD(arena->header.runs_begun) : 0;
    saved->has_meters = arena && meters;
    if (!saved->has_meters)
        return;
    const struct meter_thread *thread = arena_at(arena, meters->shared.thread);
    saved->type = (tare_id)thread->type;
    saved->id = thread->id;
    saved->depth = meters->shared.depth;
    for (uint32_t level = 0; level < saved->depth; level++) {
        const struct meter_frame *frame = &meters->frames[1 + level];
        saved->spans[level].name = cell_name(cell_at(meters, frame->cell)->key);
        saved->spans[level].token = frame->token;
    }
    saved->lost_track = meters->lost_track;
    saved->state = state_name(meters, meters->shared.state);
    saved->pushed = meters->pushed;
    for (uint32_t level = 0; level < smaller(meters->pushed, METER_DEPTH); level++)
        saved->saved_states[level] = state_name(meters, meters->saved_states[level]);
}

void inheritance_restore(const struct inheritance *saved) {
    struct meter_arena *arena = arena_if_open();
    this_thread = (struct this_thread){.ready = NOT_READY};
    if (arena)
        spans_forked(arena, saved->runs_begun);
    struct thread_meters *meters = saved->has_meters ? thread_enter() : NULL;
    if (!meters)
        return;
    struct meter_thread *thread = arena_at(arena, meters->shared.thread);
    STORE(thread->id, saved->id);
    STORE(thread->type, saved->type);
    for (uint32_t level = 0; level < saved->depth; level++)
        span_resume(meters, saved->spans[level].name, saved->spans[level].token);
    meters->lost_track = saved->lost_track;
    meters->pushed = saved->pushed;
    for (uint32_t level = 0; level < smaller(meters->pushed, METER_DEPTH); level++)
        meters->saved_states[level] = state_cell(meters, saved->saved_states[level]);
    state_switch(meters, state_cell(meters, saved->state));
    thread_leave(meters);
}
