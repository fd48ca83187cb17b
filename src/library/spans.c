// A token is the offset of its span's cell, with the kind in its spare low bits and a phase's run
// number above it.
#include "library/spans.h"

#include "library/clock.h"
#include "library/names.h"
#include "library/pauses.h"

static uint32_t inherited_runs;

static uint32_t token_run(tare_span token) {
    return (uint32_t)(token >> 32);
}

static uint32_t token_cell(tare_span token) {
    return (uint32_t)token & ~7U;
}

static enum span_kind token_kind(tare_span token) {
    return token & 7;
}

static struct cpu_time note_cpu(struct meter_arena *arena) {
    struct cpu_time cpu = meter_cpu(&arena->header);
    cpu_store(&arena->header.latest_cpu, cpu);
    return cpu;
}

static uint32_t enclosing_run(const struct thread_meters *lane) {
    for (uint32_t level = lane->shared.depth; level; level--)
        if (token_kind(lane->frames[level].token) == SPAN_PHASE)
            return lane->frames[level].run;
    return 0;
}

static uint32_t begin_run(struct thread_meters *lane, struct meter_frame *frame, tare_span parent) {
    struct meter_header *header = &lane->arena->header;
    uint32_t run = FETCH_ADD(header->runs_begun, 1) + 1;
    STORE(frame->run, run);
    STORE(frame->parent_run, parent ? token_run(parent) : enclosing_run(lane));
    STORE(frame->listed, run - LOAD(header->runs_cleared) <= METER_LISTED_RUNS);
    cpu_store(&frame->cpu, note_cpu(lane->arena));
    return run;
}

static void end_run(struct meter_arena *arena, const struct meter_frame *frame, uint64_t ticks) {
    struct meter_cell *cell = arena_at(arena, frame->cell);
    struct cpu_time cpu = cpu_elapsed(frame->cpu, note_cpu(arena));
    SOLE_ADD(cell->cpu.user_ns, cpu.user_ns);
    SOLE_ADD(cell->cpu.system_ns, cpu.system_ns);
    if (!frame->listed)
        return;
    struct meter_run *run = &arena->runs[FETCH_ADD(arena->header.runs_ended, 1) % METER_RUN_SLOTS];
    STORE(run->run, 0);
    STORE(run->parent_run, frame->parent_run);
    STORE(run->cell, frame->cell);
    STORE(run->ticks, ticks);
    cpu_store(&run->cpu, cpu);
    STORE(run->start, frame->start);
    STORE(run->run, frame->run);
}

static void add_pause_length(struct thread_meters *lane, struct meter_cell *cell, uint64_t ticks) {
    double net_ticks = (double)elapsed(lane->arena->header.clock_cost, ticks);
    uint64_t *bucket = lane_bucket(lane, cell, (uint64_t)(net_ticks / clock_ticks_per_ns()));
    cell_raise(&cell->not_least, ~ticks);
    if (bucket)
        SOLE_ADD(*bucket, 1);
}

ALWAYS_INLINE void push(struct thread_meters *lane, uint32_t depth, uint64_t cell, tare_span token,
                        uint64_t now) {
    struct meter_frame *frame = &lane->frames[depth + 1];
    STORE(frame->cell, (uint32_t)cell);
    STORE(frame->token, token);
    STORE(frame->start, now);
    STORE(lane->shared.depth, depth + 1);
}

// Returns the top frame's length.
ALWAYS_INLINE uint64_t pop(struct thread_meters *lane, uint32_t depth, uint64_t cell,
                           uint64_t now) {
    uint64_t start = lane->frames[depth].start, ticks = elapsed(start, now);
    STORE(lane->shared.depth, depth - 1);
    lane_add_interval(lane, cell, start, ticks);
    return ticks;
}

// A span with no room still gets a frame, or those inside it would be counted under a wrong path.
static uint32_t span_cell(struct thread_meters *lane, enum span_kind kind, tare_id name,
                          uint32_t owner) {
    uint32_t lost = arena_offset(lane->arena, &lane->lost), cell = 0;
    if (owner == lost)
        arena_fault(lane->arena, FAULT_FULL);
    else
        cell = lane_cell(lane, kind, name, owner);
    return cell ? cell : lost;
}

static tare_span begin(struct thread_meters *lane, enum span_kind kind, tare_id name,
                       tare_span parent) {
    uint32_t depth = lane->shared.depth;
    if (depth >= METER_DEPTH) {
        arena_fault(lane->arena, FAULT_TOO_DEEP);
        return 0;
    }
    uint32_t cell =
        span_cell(lane, kind, name, parent ? token_cell(parent) : lane->frames[depth].cell);
    uint64_t run = kind == SPAN_PHASE ? begin_run(lane, &lane->frames[depth + 1], parent) : 0;
    tare_span token = run << 32 | cell | kind;
    push(lane, depth, cell, token,
         kind == SPAN_PAUSE ? pauses_enter(lane->arena) : arena_now(lane->arena));
    return token;
}

SLOW_PATH tare_span enter_and_begin(tare_id name, enum span_kind kind, tare_span parent) {
    struct thread_meters *lane = is_recording() && name_is_valid(name) ? lane_enter() : NULL;
    if (!lane)
        return 0;
    tare_span token = begin(lane, kind, name, parent);
    lane_leave(lane);
    return token;
}

tare_span tare_scope(tare_id name) {
    if (lane_is_ready()) {
        struct thread_meters *lane = this_thread.lane;
        uint32_t depth = lane->shared.depth;
        uint64_t cell = lane_known_cell(lane, SPAN_SCOPE, name, lane->frames[depth].cell);
        if (LIKELY(cell && depth < METER_DEPTH)) {
            lane_hold();
            push(lane, depth, cell, cell, lane_now(lane));
            lane_leave(lane);
            return cell;
        }
    }
    return enter_and_begin(name, SPAN_SCOPE, 0);
}

tare_span tare_phase(tare_id name, tare_span parent) {
    return enter_and_begin(name, SPAN_PHASE, token_run(parent) > inherited_runs ? parent : 0);
}

tare_span tare_pause(tare_id name) {
    return enter_and_begin(name, SPAN_PAUSE, 0);
}

static void end_top(struct thread_meters *lane) {
    const struct meter_frame *frame = &lane->frames[lane->shared.depth];
    enum span_kind kind = token_kind(frame->token);
    uint64_t now = kind == SPAN_PAUSE ? pauses_leave(lane->arena) : arena_now(lane->arena);
    uint64_t ticks = pop(lane, lane->shared.depth, frame->cell, now);
    if (kind == SPAN_PHASE)
        end_run(lane->arena, frame, ticks);
    else if (kind == SPAN_PAUSE)
        add_pause_length(lane, cell_at(lane, frame->cell), ticks);
}

void spans_end_all(struct thread_meters *lane) {
    while (lane->shared.depth)
        end_top(lane);
}

static bool is_another_threads(struct thread_meters *lane, tare_span token) {
    uint32_t cell = token_cell(token);
    bool inherited = token_run(token) && token_run(token) <= inherited_runs;
    return !inherited && cell < METER_ARENA_SIZE &&
           lane_slot(lane, LOAD(cell_at(lane, cell)->key))->cell != cell;
}

static void end(struct thread_meters *lane, tare_span token) {
    uint32_t level = lane->shared.depth;
    while (level && lane->frames[level].token != token)
        level--;
    if (!level) {
        if (is_another_threads(lane, token))
            arena_fault(lane->arena, FAULT_WRONG_THREAD);
        return;
    }
    for (; lane->shared.depth > level; end_top(lane))
        arena_fault(lane->arena, FAULT_ENDED_BY_OUTER);
    end_top(lane);
}

SLOW_PATH void enter_and_end(tare_span token) {
    struct thread_meters *lane = token ? lane_enter() : NULL;
    if (lane) {
        end(lane, token);
        lane_leave(lane);
    }
}

void tare_end(tare_span span) {
    if (lane_is_ready()) {
        struct thread_meters *lane = this_thread.lane;
        uint32_t depth = lane->shared.depth;
        // A token is the same as its cell only for a plain scope that was not inherited.
        if (LIKELY(span && lane->frames[depth].token == span && lane->frames[depth].cell == span)) {
            lane_hold();
            pop(lane, depth, span, lane_now(lane));
            lane_leave(lane);
            return;
        }
    }
    enter_and_end(span);
}

void span_resume(struct thread_meters *lane, tare_id name, tare_span token) {
    if (begin(lane, token_kind(token), name, 0))
        STORE(lane->frames[lane->shared.depth].token, token);
}

void spans_forked(struct meter_arena *arena, uint32_t runs_begun) {
    inherited_runs = runs_begun;
    STORE(arena->header.runs_begun, runs_begun);
    STORE(arena->header.runs_cleared, runs_begun);
}
