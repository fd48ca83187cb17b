// Finds where the registers and flags that probes overwrite hold something, so that only those
// probes pay to keep them. Calls that leave the module follow the ABI; others are looked into.
#include "plan/x86_64/machine.h"

// A call or a jump from one chunk into another.
struct transfer {
    const struct instruction *branch;
    uint32_t from, to;
    uint8_t read_after; // what `from` itself reads on the return
    uint8_t handed_on;  // what `from` may leave alone from then on, for its own callers
};

struct analysis {
    const struct code *code;
    VEC(struct transfer) transfers;
    struct facts {
        // It leads to a call that is out of sight, so no compiler expects it to keep anything.
        bool follows_abi;
        bool stale, changed;
        uint8_t written;
    } * facts;                 // for each chunk
    unsigned through_pointers; // what some caller keeps across an indirect call
};

static struct facts *facts_of(const struct analysis *analysis, const struct chunk *chunk) {
    return &analysis->facts[chunk - analysis->code->chunks.items];
}

static void survey(struct analysis *analysis, const struct chunk *chunk) {
    const struct code *code = analysis->code;
    struct facts *facts = facts_of(analysis, chunk);
    facts->stale = true;
    facts->follows_abi = has_kind(chunk, CALL_INDIRECT);
    EACH_INSTRUCTION (instruction, code, chunk) {
        facts->written |= instruction->kills;
        if (instruction->kind != CALL &&
            (!is_direct_jump(instruction) || span_holds(chunk->span, instruction->target)))
            continue;
        const struct chunk *target = chunk_holding(code, instruction->target);
        facts->follows_abi |= span_holds(code->plt, instruction->target);
        if (target)
            VEC_PUSH(analysis->transfers,
                     (struct transfer){.branch = instruction,
                                       .from = (uint32_t)(chunk - code->chunks.items),
                                       .to = (uint32_t)(target - code->chunks.items)});
    }
}

static void spread_abi(struct analysis *analysis) {
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (transfer, analysis->transfers)
            if (analysis->facts[transfer->to].follows_abi &&
                !analysis->facts[transfer->from].follows_abi)
                changed = analysis->facts[transfer->from].follows_abi = true;
    }
}

static unsigned live_at(const struct code *code, uint32_t address) {
    const struct instruction *instruction = instruction_at(code, address);
    if (instruction)
        return instruction->live;
    return span_holds(code->plt, address) ? 0 : SCRATCH_REGISTERS;
}

static inline unsigned live_after(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *instruction) {
    if (!falls_through(instruction) || instruction->kind == TRAP)
        return 0;
    if (instruction + 1 < end_of(code, chunk))
        return instruction[1].live;
    const struct instruction *neighbour =
        chunk->runs_on ? instruction_at(code, chunk->span.address + chunk->span.size) : NULL;
    return neighbour ? neighbour->live : 0;
}

static bool can_return(const struct chunk *chunk) {
    return chunk->returns || chunk->runs_on;
}

static unsigned live_before_call(const struct analysis *analysis, const struct instruction *call,
                                 unsigned after) {
    unsigned read = live_at(analysis->code, call->target);
    const struct chunk *callee = read | after ? chunk_holding(analysis->code, call->target) : NULL;
    if (!callee)
        return read;
    if (facts_of(analysis, callee)->follows_abi)
        return read & SCRATCH_CHAIN;
    return read | (can_return(callee) ? after & SCRATCH_REGISTERS : 0);
}

static unsigned live_before(const struct analysis *analysis, const struct chunk *chunk,
                            const struct instruction *instruction, unsigned at_labels) {
    unsigned after = live_after(analysis->code, chunk, instruction);
    if (instruction->kind == CALL)
        after = live_before_call(analysis, instruction, after);
    else if (instruction->kind == CALL_INDIRECT)
        after = 0;
    else if (is_direct_jump(instruction))
        after |= live_at(analysis->code, instruction->target);
    else if (instruction->kind == JUMP_INDIRECT)
        after = instruction->marks & EXITS ? (chunk->unwinds ? 0 : SCRATCH_REGISTERS) : at_labels;
    return instruction->reads | (after & ~(unsigned)instruction->kills);
}

// Returns whether anything changed where a branch that it has already passed may land.
static bool sweep(const struct analysis *analysis, const struct chunk *chunk) {
    const struct code *code = analysis->code;
    unsigned at_labels = 0;
    if (chunk->labelled)
        EACH_INSTRUCTION (label, code, chunk)
            at_labels |= label->marks & PINNED ? label->live : 0;
    bool changed = false;
    uint32_t lowest_target = NONE;
    for (struct instruction *instruction = end_of(code, chunk);
         instruction-- > first_of(code, chunk);) {
        if (is_direct_jump(instruction) && span_holds(chunk->span, instruction->target) &&
            instruction->target < lowest_target)
            lowest_target = instruction->target;
        unsigned live = instruction->live | live_before(analysis, chunk, instruction, at_labels);
        if (live == instruction->live)
            continue;
        instruction->live = (uint8_t)live;
        changed |= (instruction->marks & PINNED && chunk->labelled) ||
                   (instruction->marks & TARGETED && instruction->address >= lowest_target);
        facts_of(analysis, chunk)->changed |=
            instruction->marks & PINNED || instruction == first_of(code, chunk);
    }
    return changed;
}

static void find_reads(struct analysis *analysis) {
    const struct code *code = analysis->code;
    for (bool again = true; again;) {
        again = false;
        for (size_t i = code->chunks.count; i--;) {
            struct facts *facts = &analysis->facts[i];
            facts->changed = false;
            facts->stale |= code->chunks.items[i].runs_on;
            while (facts->stale)
                facts->stale = sweep(analysis, &code->chunks.items[i]);
        }
        VEC_EACH (transfer, analysis->transfers)
            if (analysis->facts[transfer->to].changed && live_at(code, transfer->branch->target))
                again = analysis->facts[transfer->from].stale = true;
    }
}

// What a caller reads after a call is the callee's to deliver or to leave alone.
static void look_past(const struct analysis *analysis, struct transfer *transfer) {
    const struct code *code = analysis->code;
    const struct chunk *from = &code->chunks.items[transfer->from];
    const struct instruction *branch = transfer->branch;
    const struct facts *callee = &analysis->facts[transfer->to];
    if (branch->kind != CALL) {
        transfer->handed_on = UINT8_MAX;
    } else if (can_return(&code->chunks.items[transfer->to])) {
        bool returns_next = branch + 1 < end_of(code, from) && branch[1].kind == RETURN;
        transfer->read_after = (uint8_t)live_after(code, from, branch);
        if (callee->follows_abi)
            transfer->read_after &= callee->written;
        else
            transfer->handed_on = returns_next ? UINT8_MAX : SCRATCH_REGISTERS;
    }
}

static void find_live_out(const struct analysis *analysis) {
    struct chunk *chunks = analysis->code->chunks.items;
    VEC_EACH (chunk, analysis->code->chunks)
        chunk->live_out = chunk->address_taken ? (uint8_t)analysis->through_pointers : 0;
    VEC_EACH (transfer, analysis->transfers)
        look_past(analysis, transfer);
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (transfer, analysis->transfers) {
            uint8_t live =
                transfer->read_after | (transfer->handed_on & chunks[transfer->from].live_out);
            if (live && live & ~chunks[transfer->to].live_out) {
                chunks[transfer->to].live_out |= live;
                changed = true;
            }
        }
    }
}

static void look_at_indirect_branches(struct analysis *analysis, const struct chunk *chunk) {
    // The loader's functions for thread storage keep every register, and have no names.
    if (chunk->hook == HOOK_LOADER)
        analysis->through_pointers |= SCRATCH_REGISTERS;
    if (!has_kind(chunk, JUMP_INDIRECT) && !has_kind(chunk, CALL_INDIRECT))
        return;
    EACH_INSTRUCTION (instruction, analysis->code, chunk) {
        // It may hand on a register that its function has set.
        if (instruction->kind == JUMP_INDIRECT)
            instruction->live |= facts_of(analysis, chunk)->written & SCRATCH_REGISTERS;
        if (instruction->kind != CALL_INDIRECT || instruction->reference)
            continue;
        // Further on, a register only seems live where it is set on some paths and not on others.
        unsigned kept = live_after(analysis->code, chunk, instruction) & SCRATCH_REGISTERS;
        for (const struct instruction *next = instruction + 1;
             kept && next < end_of(analysis->code, chunk) && !(next->marks & (TARGETED | PINNED));
             next++) {
            if (next->length > PUSH_SIZE) // a push may only be aligning the stack
                analysis->through_pointers |= kept & next->reads;
            kept &= falls_through(next) ? ~(unsigned)next->kills : 0;
        }
    }
}

void find_live_registers(struct code *code) {
    struct analysis analysis = {.code = code,
                                .facts = zeroed(code->chunks.count, sizeof *analysis.facts)};
    VEC_EACH (chunk, code->chunks)
        survey(&analysis, chunk);
    spread_abi(&analysis);
    find_reads(&analysis);
    VEC_EACH (chunk, code->chunks)
        look_at_indirect_branches(&analysis, chunk);
    find_live_out(&analysis);
    VEC_FREE(analysis.transfers);
    free(analysis.facts);
}
