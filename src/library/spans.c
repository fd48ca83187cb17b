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

static uint32_t enclosing_run(const struct thread_meters *meters) {
    for (uint32_t level = meters->shared.depth; level; level--)
        if (token_kind(meters->frames[level].token) == SPAN_PHASE)
            return meters->frames[level].run;
    return 0;
}

static uint32_t begin_run(struct thread_meters *meters, struct meter_frame *frame,
                          tare_span parent) {
    struct meter_header *header = &meters->arena->header;
    uint32_t run = FETCH_ADD(header->runs_begun, 1) + 1;
    STORE(frame->run, run);
    STORE(frame->parent_run, parent ? token_run(parent) : enclosing_run(meters));
    STORE(frame->listed, run - LOAD(header->runs_cleared) <= METER_LISTED_RUNS);
    cpu_store(&frame->cpu, note_cpu(meters->arena));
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

static void add_pause_length(struct thread_meters *meters, struct meter_cell *cell,
                             uint64_t ticks) {
    double net_ticks = (double)elapsed(meters->arena->header.clock_cost, ticks);
    uint64_t *bucket = thread_bucket(meters, cell, (uint64_t)(net_ticks / clock_ticks_per_ns()));
    cell_raise(&cell->not_least, ~ticks);
    if (bucket)
        SOLE_ADD(*bucket, 1);
}

// `top` is the frame at `depth`.
ALWAYS_INLINE void push(struct thread_meters *meters, struct meter_frame *top, uint32_t depth,
                        uint64_t cell, tare_span token, uint64_t now) {
    STORE(top[1].start, now);
    STORE(top[1].cell, (uint32_t)cell);
    STORE(top[1].token, token);
    STORE(meters->shared.depth, depth + 1);
}

// Returns the top frame's length.
ALWAYS_INLINE uint64_t pop(struct thread_meters *meters, const struct meter_frame *top,
                           uint32_t depth, uint64_t cell, uint64_t now) {
    uint64_t start = top->start;
    STORE(meters->shared.depth, depth - 1);
    return thread_add_interval(meters, cell, start, now);
}

// A span with no room still gets a frame, or those inside it would be counted under a wrong path.
static uint32_t span_cell(struct thread_meters *meters, enum span_kind kind, tare_id name,
                          uint32_t owner) {
    uint32_t lost = arena_offset(meters->arena, &meters->lost), cell = 0;
    if (owner == lost)
        arena_fault(meters->arena, FAULT_FULL);
    else
        cell = thread_cell(meters, kind, name, owner);
    return cell ? cell : lost;
}

static tare_span begin(struct thread_meters *meters, enum span_kind kind, tare_id name,
                       tare_span parent) {
    uint32_t depth = meters->shared.depth;
    if (depth >= METER_DEPTH) {
        arena_fault(meters->arena, FAULT_TOO_DEEP);
        return 0;
    }
    uint32_t cell =
        span_cell(meters, kind, name, parent ? token_cell(parent) : meters->frames[depth].cell);
    uint64_t run = kind == SPAN_PHASE ? begin_run(meters, &meters->frames[depth + 1], parent) : 0;
    tare_span token = run << 32 | cell | kind;
    push(meters, &meters->frames[depth], depth, cell, token,
         kind == SPAN_PAUSE ? pauses_enter(meters->arena) : arena_now(meters->arena));
    return token;
}

SLOW_PATH tare_span enter_and_begin(tare_id name, enum span_kind kind, tare_span parent) {
    struct thread_meters *meters = is_recording() && name_is_valid(name) ? thread_enter() : NULL;
    if (!meters)
        return 0;
    tare_span token = begin(meters, kind, name, parent);
    thread_leave(meters);
    return token;
}

ALWAYS_INLINE struct recent_scope *recent_scope(struct thread_meters *meters, tare_id name,
                                                uint32_t owner) {
    return &meters->scopes[(name ^ owner) / CACHE_LINE % RECENT_SCOPES];
}

// For a scope that is not among the recent ones. The meters are held.
SLOW_PATH tare_span look_up_and_begin(tare_id name, struct thread_meters *meters) {
    uint32_t depth = meters->shared.depth, owner = meters->frames[depth].cell;
    uint64_t cell = depth < METER_DEPTH ? thread_known_cell(meters, SPAN_SCOPE, name, owner) : 0;
    if (cell) {
        *recent_scope(meters, name, owner) = (struct recent_scope){name, owner, cell};
        push(meters, &meters->frames[depth], depth, cell, cell, thread_now(meters));
    }
    thread_leave(meters);
    return cell ? cell : enter_and_begin(name, SPAN_SCOPE, 0);
}

tare_span tare_scope(tare_id name) {
    if (!thread_is_ready())
        return enter_and_begin(name, SPAN_SCOPE, 0);
    thread_hold();
    struct thread_meters *meters = this_thread.meters;
    uint32_t depth = meters->shared.depth;
    struct meter_frame *top = &meters->frames[depth];
    const struct recent_scope *recent = recent_scope(meters, name, top->cell);
    if (!LIKELY(recent->name == name) || !LIKELY(recent->owner == top->cell) ||
        !LIKELY(depth < METER_DEPTH))
        return look_up_and_begin(name, meters);
    uint64_t cell = recent->cell;
    push(meters, top, depth, cell, cell, thread_now(meters));
    thread_leave(meters);
    return cell;
}

tare_span tare_phase(tare_id name, tare_span parent) {
    return enter_and_begin(name, SPAN_PHASE, token_run(parent) > inherited_runs ? parent : 0);
}

tare_span tare_pause(tare_id name) {
    return enter_and_begin(name, SPAN_PAUSE, 0);
}

static void end_top(struct thread_meters *meters) {
    const struct meter_frame *frame = &meters->frames[meters->shared.depth];
    enum span_kind kind = token_kind(frame->token);
    uint64_t now = kind == SPAN_PAUSE ? pauses_leave(meters->arena) : arena_now(meters->arena);
    uint64_t ticks = pop(meters, frame, meters->shared.depth, frame->cell, now);
    if (kind == SPAN_PHASE)
        end_run(meters->arena, frame, ticks);
    else if (kind == SPAN_PAUSE)
        add_pause_length(meters, cell_at(meters, frame->cell), ticks);
}

void spans_end_all(struct thread_meters *meters) {
    while (meters->shared.depth)
        end_top(meters);
}

static bool is_another_threads(struct thread_meters *meters, tare_span token) {
    uint32_t cell = token_cell(token);
    bool inherited = token_run(token) && token_run(token) <= inherited_runs;
    return !inherited && cell < METER_ARENA_SIZE &&
           thread_slot(meters, LOAD(cell_at(meters, cell)->key))->cell != cell;
}

static void end(struct thread_meters *meters, tare_span token) {
    uint32_t level = meters->shared.depth;
    while (level && meters->frames[level].token != token)
        level--;
    if (!level) {
        if (is_another_threads(meters, token))
            arena_fault(meters->arena, FAULT_WRONG_THREAD);
        return;
    }
    for (; meters->shared.depth > level; end_top(meters))
        arena_fault(meters->arena, FAULT_ENDED_BY_OUTER);
    end_top(meters);
}

SLOW_PATH void enter_and_end(tare_span token) {
    struct thread_meters *meters = token ? thread_enter() : NULL;
    if (meters) {
        end(meters, token);
        thread_leave(meters);
    }
}

void tare_end(tare_span span) {
    if (thread_is_ready()) {
        struct thread_meters *meters = this_thread.meters;
        uint32_t depth = meters->shared.depth;
        const struct meter_frame *top = &meters->frames[depth];
        // A token is the same as its cell only for a plain scope that was not inherited.
        if (LIKELY(top->token == span) && LIKELY(top->cell == span)) {
            thread_hold();
            pop(meters, top, depth, span, thread_now(meters));
            thread_leave(meters);
            return;
        }
    }
    enter_and_end(span);
}

void span_resume(struct thread_meters *meters, tare_id name, tare_span token) {
    if (begin(meters, token_kind(token), name, 0))
        STORE(meters->frames[meters->shared.depth].token, token);
}

void spans_forked(struct meter_arena *arena, uint32_t runs_begun) {
    inherited_runs = runs_begun;
    STORE(arena->header.runs_begun, runs_begun);
    STORE(arena->header.runs_cleared, runs_begun);
}
