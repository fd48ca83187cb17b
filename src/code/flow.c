// Tells functions from fragments, and finds where each is left and where control comes back.
#include "code/known_names.h"
#include "code/machine.h"
#include "code/shards.h"

// What the jumps into an unnamed chunk, and out of it, say of it.
struct evidence {
    uint32_t jumpers; // how many chunks jump to it, counted up to 2
    bool like_a_part; // it is entered conditionally, in its middle or by a table, or it jumps back
};

static void note_jumper(struct code *code, struct evidence *evidence, uint32_t from, uint32_t to,
                        bool like_a_part) {
    struct chunk *target = &code->chunks.items[to];
    if (target->owner != from && evidence[to].jumpers < 2) {
        evidence[to].jumpers++;
        if (target->owner == NONE)
            target->owner = from;
    }
    evidence[to].like_a_part |= like_a_part;
}

static void gather_evidence(struct code *code, struct evidence *evidence) {
    VEC_EACH (edge, code->edges)
        note_jumper(code, evidence, edge->from, edge->to, true);
    VEC_EACH (crossing, code->crossings) {
        const struct instruction *jump = branch_of(code, crossing);
        if (jump->kind == CALL || crossing->to == NONE)
            continue;
        bool to_middle = jump->target != code->chunks.items[crossing->to].span.address;
        note_jumper(code, evidence, crossing->from, crossing->to,
                    to_middle || jump->kind == BRANCH);
        evidence[crossing->from].like_a_part |= to_middle;
    }
}

static bool starts_like_a_function(const struct code *code, const struct chunk *chunk) {
    struct frame_rule rule = image_frame_rule(&code->image, chunk->span.address);
    return rule.base == RULE_NONE || (rule.base == RULE_STACK && rule.offset == 0);
}

static bool is_fragment(const struct code *code, const struct chunk *chunk,
                        struct evidence evidence) {
    if (chunk->called)
        return false;
    if ((chunk->symbol && is_cold_part(chunk->symbol)) || !starts_like_a_function(code, chunk))
        return true;
    return !chunk->symbol && !chunk->address_taken && evidence.jumpers == 1 && evidence.like_a_part;
}

static void find_fragments(struct code *code) {
    struct evidence *evidence = zeroed(code->chunks.count, sizeof *evidence);
    gather_evidence(code, evidence);
    VEC_EACH (chunk, code->chunks)
        chunk->fragment = is_fragment(code, chunk, evidence[chunk - code->chunks.items]);
    VEC_EACH (chunk, code->chunks) {
        if (!chunk->fragment || chunk->owner == NONE)
            continue;
        struct chunk *owner = &code->chunks.items[chunk->owner];
        chunk->tabled = owner->tabled |= chunk->tabled;
        chunk->labelled = owner->labelled |= chunk->labelled;
    }
    free(evidence);
}

// Code that follows a jump, and that nothing is known to lead to, is reached in some unknown way.
static void find_padding(const struct code *code, struct chunk *chunk) {
    bool reached = true;
    uint32_t end = chunk->span.address + chunk->span.size - chunk->padding;
    const struct instruction *last = NULL;
    EACH_INSTRUCTION (instruction, code, chunk) {
        bool fills = is_filler(instruction);
        if (instruction->address == end && last && (is_call(last) || last->kind == TRAP))
            reached = false;
        if (!reached && !(instruction->marks & (TARGETED | PINNED))) {
            instruction->marks |= fills ? PADDING : PINNED;
            chunk->labelled |= !fills;
        }
        reached = falls_through(instruction);
        if (instruction->kind != FILLER && !(instruction->marks & PADDING))
            last = instruction;
    }
    // A compiler that knows a place to be unreachable may leave off in mid-air, and so may assembly
    // that runs on into its neighbour.
    chunk->runs_on = last && falls_through(last) && !is_call(last) && last->kind != TRAP;
}

static bool is_switch(const struct code *code, struct chunk *chunk,
                      const struct instruction *jump) {
    if (jump->reference)
        return false;
    enum jump_style style = machine_jump_style(code, chunk, jump);
    if (style == JUMP_BY_OFFSET && !chunk->tabled && !chunk->labelled && !chunk->unsafe)
        chunk->unsafe = "it jumps to addresses that it computes";
    if (chunk->switches && !chunk->calls && style == JUMP_BY_POINTER && !chunk->tabled)
        return false;
    struct frame_rule rule = image_frame_rule(&code->image, jump->address);
    if (style == JUMP_BY_OFFSET ||
        (rule.base != RULE_NONE && (rule.base != RULE_STACK || rule.offset)))
        return true;
    if (!chunk->labelled || style == JUMP_BY_INDEX)
        return chunk->labelled;
    // A probe may use the red zone. Only a function without calls keeps anything there.
    return !chunk->calls || rule.base == RULE_NONE;
}

static bool callee_returns_twice(struct code *code, struct map *known,
                                 const struct instruction *call) {
    if (call->kind == CALL && !span_holds(code->plt, call->target)) {
        const struct chunk *callee = chunk_at(code, call->target);
        return callee && callee->returns_twice;
    }
    uint32_t *answer = map_at(known, call->target, 0);
    if (*answer == NONE) {
        uint32_t import = map_get(&code->slots, machine_slot(code, call), 0);
        *answer = import != NONE && returns_twice(code->imports.items[import]);
    }
    return *answer;
}

static void trace_jump(struct code *code, struct chunk *chunk, struct instruction *jump) {
    if (span_holds(chunk->span, jump->target))
        return;
    const struct chunk *target = chunk_holding(code, jump->target);
    bool loops = chunk->fragment && chunk->owner == chunk_number(code, target);
    if (target && (target->fragment || loops || jump->target != target->span.address))
        add_edge(code, chunk, target);
    else
        jump->marks |= EXITS;
}

// From 2.41, glibc makes each call that can be cancelled in __syscall_cancel_arch, and acts on a
// cancellation only if the thread's address lies there. It has no symbol, but it alone in libc
// makes whatever system call it is asked to and returns at once.
static bool is_cancellation_point(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *call) {
    return code->tid_offset && !chunk->calls && call + 1 < end_of(code, chunk) &&
           call[1].kind == RETURN;
}

static void trace_syscall(struct code *code, struct chunk *chunk, struct instruction *call) {
    uint32_t number = machine_syscall_number(code, chunk, call);
    if (number == NONE && is_cancellation_point(code, chunk, call))
        chunk->unsafe = "glibc cancels a thread only while it runs there";
    if (number == NONE && !chunk->calls) // a wrapper may pass on any argument
        call->reads |= SCRATCH_SYSCALL;
}

static void trace_chunk(struct code *code, struct map *known, struct chunk *chunk) {
    EACH_INSTRUCTION (instruction, code, chunk) {
        struct instruction *next = instruction + 1;
        if (is_direct_jump(instruction)) {
            trace_jump(code, chunk, instruction);
        } else if (instruction->kind == RETURN ||
                   (instruction->kind == JUMP_INDIRECT && !is_switch(code, chunk, instruction))) {
            instruction->marks |= EXITS;
        } else if (instruction->kind == SYSCALL) {
            trace_syscall(code, chunk, instruction);
        } else if (is_call(instruction) && next + 1 < end_of(code, chunk) &&
                   !(next->marks & PADDING) && callee_returns_twice(code, known, instruction)) {
            (next + (next->kind == LANDING))->marks |= PINNED | RESUMES;
        }
        chunk->marks |= instruction->marks;
    }
    chunk->returns = chunk->marks & EXITS;
}

static bool can_reach(const struct code *code, const struct chunk *chunk, struct instruction *from,
                      const struct instruction *to) {
    if (!from || from == end_of(code, chunk) || from->marks & SEEN)
        return false;
    from->marks |= SEEN;
    return from == to || (falls_through(from) && can_reach(code, chunk, from + 1, to)) ||
           can_reach(code, chunk, local_target(code, chunk, from), to);
}

// Short, with no loop, no call and no way out but a return.
static bool is_straight(const struct code *code, const struct chunk *chunk) {
    enum { MOST_BYTES = 384 };
    if (chunk->span.size > MOST_BYTES || chunk->calls || chunk->switches || chunk->labelled ||
        chunk->runs_on || !chunk->returns)
        return false;
    EACH_INSTRUCTION (instruction, code, chunk) {
        struct instruction *target = local_target(code, chunk, instruction);
        if (instruction->kind == SYSCALL || instruction->kind == JUMP_INDIRECT ||
            instruction->marks & (REPEATS | RESUMES) || (is_direct_jump(instruction) && !target))
            return false;
        if (!target || target > instruction)
            continue;
        bool loops = can_reach(code, chunk, target, instruction);
        EACH_INSTRUCTION (seen, code, chunk)
            seen->marks &= (uint16_t)~SEEN;
        if (loops)
            return false;
    }
    return true;
}

static void survey_shard(struct shard *shard) {
    for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++) {
        find_padding(&shard->code, chunk);
        chunk->returns_twice = returns_twice(chunk->symbol);
    }
}

static void trace_shard(struct shard *shard) {
    struct map known = {0};
    shard->code.edges = (edges_t){0};
    for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++) {
        trace_chunk(&shard->code, &known, chunk);
        chunk->straight = is_straight(&shard->code, chunk);
    }
    map_free(&known);
}

void trace_flow(struct code *code) {
    struct shards shards = shards_of(code, NULL);
    shards_run(&shards, survey_shard);
    find_fragments(code);
    shards_run(&shards, trace_shard);
    for (struct shard *shard = shards.items; shard < shards.items + shards.count; shard++) {
        VEC_EACH (edge, shard->code.edges)
            VEC_PUSH(code->edges, *edge);
        VEC_FREE(shard->code.edges);
    }
    VEC_EACH (edge, code->edges) {
        struct chunk *from = &code->chunks.items[edge->from], *to = &code->chunks.items[edge->to];
        from->straight = to->straight = false;
        from->returns |= to->returns;
    }
}
