// Finds where the registers and flags that probes overwrite hold something, so that only those
// probes pay to keep them. Calls that leave the module follow the ABI; others are looked into.
#include "plan/x86_64/machine.h"

static unsigned live_at(const struct code *code, uint32_t address) {
    const struct instruction *instruction = instruction_at(code, address);
    if (instruction)
        return instruction->live;
    return span_holds(code->plt, address) ? 0 : SCRATCH_REGISTERS;
}

static unsigned live_after(const struct code *code, const struct chunk *chunk,
                           const struct instruction *instruction) {
    if (!falls_through(instruction) || instruction->kind == TRAP)
        return 0;
    if (instruction + 1 < end_of(code, chunk))
        return instruction[1].live;
    const struct instruction *neighbour =
        chunk->runs_on ? instruction_at(code, chunk->span.address + chunk->span.size) : NULL;
    return neighbour ? neighbour->live : 0;
}

// The callee, if it is in sight and can return.
static struct chunk *returning_callee(const struct code *code, const struct instruction *call) {
    struct chunk *callee = call->kind == CALL ? chunk_holding(code, call->target) : NULL;
    return callee && (callee->returns || callee->runs_on) ? callee : NULL;
}

static unsigned live_before(const struct code *code, const struct chunk *chunk,
                            const struct instruction *instruction, unsigned at_labels) {
    unsigned after = live_after(code, chunk, instruction);
    if (is_call(instruction))
        after = after && returning_callee(code, instruction) ? after & SCRATCH_REGISTERS : 0;
    if (instruction->kind == CALL || is_direct_jump(instruction))
        after |= live_at(code, instruction->target);
    if (instruction->kind == JUMP_INDIRECT)
        after = instruction->marks & EXITS ? (chunk->unwinds ? 0 : SCRATCH_REGISTERS) : at_labels;
    return instruction->reads | (after & ~(unsigned)instruction->kills);
}

static bool sweep(const struct code *code, const struct chunk *chunk) {
    unsigned at_labels = 0;
    if (chunk->labelled)
        EACH_INSTRUCTION (label, code, chunk)
            at_labels |= label->marks & PINNED ? label->live : 0;
    bool changed = false;
    for (struct instruction *instruction = end_of(code, chunk);
         instruction-- > first_of(code, chunk);) {
        unsigned live = instruction->live | live_before(code, chunk, instruction, at_labels);
        changed |= live != instruction->live;
        instruction->live = (uint8_t)live;
    }
    return changed;
}

static bool add_live_out(struct chunk *chunk, unsigned live) {
    bool grows = chunk && live & ~(unsigned)chunk->live_out;
    if (grows)
        chunk->live_out |= (uint8_t)live;
    return grows;
}

// What a caller reads after a call is the callee's to deliver or to leave alone.
static bool pass_down(const struct code *code, const struct chunk *chunk,
                      unsigned *through_pointers) {
    bool changed = false;
    EACH_INSTRUCTION (instruction, code, chunk) {
        unsigned after = is_call(instruction) ? live_after(code, chunk, instruction) : 0;
        if (!after && !chunk->live_out)
            continue;
        bool returns_next = instruction + 1 < end_of(code, chunk) && instruction[1].kind == RETURN;
        if (instruction->kind == CALL)
            changed |=
                add_live_out(returning_callee(code, instruction),
                             after | (chunk->live_out & (returns_next ? ~0U : SCRATCH_REGISTERS)));
        else if (is_direct_jump(instruction))
            changed |= add_live_out(chunk_holding(code, instruction->target), chunk->live_out);
        else if (instruction->kind == CALL_INDIRECT && after && !instruction->reference &&
                 !(instruction[1].marks & (TARGETED | PINNED)))
            *through_pointers |= after & SCRATCH_REGISTERS;
    }
    return changed;
}

// An indirect jump may hand on a register that its function has set.
static void keep_for_jumps(const struct code *code, const struct chunk *chunk) {
    unsigned written = 0;
    EACH_INSTRUCTION (instruction, code, chunk)
        written |= instruction->kills & SCRATCH_REGISTERS;
    EACH_INSTRUCTION (instruction, code, chunk)
        if (instruction->kind == JUMP_INDIRECT)
            instruction->live |= (uint8_t)written;
}

void find_live_registers(struct code *code) {
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (chunk, code->chunks) {
            uint8_t before = chunk->end > chunk->first ? first_of(code, chunk)->live : 0;
            while (sweep(code, chunk))
                changed |= first_of(code, chunk)->live != before || chunk->fragment;
        }
    }
    // The loader's functions for thread storage keep every register, and have no names.
    unsigned through_pointers = 0;
    VEC_EACH (chunk, code->chunks)
        through_pointers |= chunk->hook == HOOK_LOADER ? SCRATCH_REGISTERS : 0;
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (chunk, code->chunks)
            changed |= pass_down(code, chunk, &through_pointers);
        VEC_EACH (chunk, code->chunks)
            changed |= chunk->address_taken && add_live_out(chunk, through_pointers);
    }
    VEC_EACH (chunk, code->chunks)
        keep_for_jumps(code, chunk);
}
