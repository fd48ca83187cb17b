// Finds every place where control can arrive, since no patch may cover one. It errs towards finding
// too many, and calls a chunk unsafe where it cannot tell.
#include "code/far_branches.h"
#include "code/known_names.h"
#include "code/machine.h"
#include "code/self_reading.h"
#include "elf/unwind_tables.h"

// For an address that may or may not be one of code.
static void take_address(struct code *code, uint32_t address) {
    struct instruction *instruction = instruction_at(code, address);
    if (!instruction)
        return;
    struct chunk *chunk = chunk_holding(code, address);
    instruction->marks |= PINNED;
    if (address == chunk->span.address)
        chunk->address_taken = true;
    else
        chunk->labelled = true;
}

static void follow_branch(struct code *code, struct chunk *chunk,
                          const struct instruction *branch) {
    struct chunk *holder =
        span_holds(chunk->span, branch->target) ? chunk : chunk_holding(code, branch->target);
    if (holder != chunk || branch->kind == CALL)
        VEC_PUSH(code->crossings,
                 (struct edge){chunk_number(code, chunk), chunk_number(code, holder),
                               (uint32_t)(branch - code->instructions.items), branch->target});
    if (!holder)
        return;
    bool to_start = branch->target == holder->span.address;
    struct instruction *target = to_start && holder->end > holder->first
                                     ? first_of(code, holder)
                                     : instruction_at(code, branch->target);
    if (!target)
        refuse_chunk(holder, "a branch lands inside one of its instructions");
    else if (branch->kind != CALL && holder == chunk)
        target->marks |= branch->marks & FIXED ? TARGETED | PINNED : TARGETED;
    else if (!to_start)
        target->marks |= PINNED;
    if (branch->kind == CALL && !to_start)
        refuse_chunk(holder, "a call lands in its middle");
    if (branch->marks & FIXED && (to_start || holder != chunk))
        refuse_chunk(chunk, "it has a branch that cannot be moved");
    holder->called |= branch->kind == CALL;
}

static void follow_reference(struct code *code, const struct instruction *instruction) {
    struct chunk *holder = chunk_holding(code, instruction->target);
    if (!holder)
        return;
    bool unaligned =
        instruction->reference == REFERS_BY_ADDRESS && !instruction_at(code, instruction->target);
    if (instruction->reference == REFERS_BY_ACCESS || unaligned)
        refuse_chunk(holder, "it is read as data");
    take_address(code, instruction->target);
}

// Reads offsets from `base` for as long as they lead to code. Returns how many led into the chunk.
static uint32_t follow_table(struct code *code, struct chunk *chunk, uint32_t table, uint32_t limit,
                             uint32_t base, bool may_leave) {
    uint32_t found = 0, offset;
    for (; table < limit && image_read(&code->image, table, &offset, sizeof offset);
         table += sizeof offset) {
        uint32_t address = base + offset;
        if (may_leave ? !image_is_code(&code->image, address) : !span_holds(chunk->span, address))
            break;
        struct instruction *target = instruction_at(code, address);
        if (!target)
            continue;
        struct chunk *holder = chunk_holding(code, address);
        target->marks |= PINNED;
        holder->labelled |= address != holder->span.address;
        found += holder == chunk;
        chunk->tabled = true;
        if (holder != chunk && (!holder->symbol || is_cold_part(holder->symbol)))
            add_edge(code, chunk, holder);
    }
    return found;
}

static int by_value(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

// A table ends where the next thing that the code refers to begins.
static uint32_t table_limit(const addresses_t *referred, uint32_t table) {
    size_t low = 0, high = referred->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (referred->items[middle] <= table)
            low = middle + 1;
        else
            high = middle;
    }
    return low < referred->count ? referred->items[low] : NONE;
}

static bool is_label(const struct chunk *chunk, const struct instruction *instruction) {
    return instruction->reference == REFERS_BY_ADDRESS &&
           span_holds(chunk->span, instruction->target) &&
           instruction->target != chunk->span.address;
}

// A computed goto may count its offsets from one of the function's labels.
static void follow_label_tables(struct code *code, struct chunk *chunk, uint32_t label) {
    EACH_INSTRUCTION (instruction, code, chunk)
        if (instruction->reference == REFERS_BY_ADDRESS &&
            !chunk_holding(code, instruction->target))
            follow_table(code, chunk, instruction->target, NONE, label, false);
}

static bool is_reached_only_by_address(const struct code *code, uint32_t address) {
    const struct instruction *target = instruction_at(code, address);
    if (!target || target->marks & TARGETED)
        return false;
    const struct instruction *first = first_of(code, chunk_holding(code, address));
    while (target > first && target[-1].kind == FILLER)
        target--;
    return target > first && (!falls_through(target - 1) || target[-1].kind == TRAP);
}

static void follow_label(struct code *code, struct chunk *chunk, const struct instruction *taker,
                         struct chunk *holder) {
    enum { LEAST_TABLE = 2 };
    bool jumps = has_kind(holder, JUMP_INDIRECT);
    if (follow_table(code, holder, taker->target, NONE, taker->target, false) >= LEAST_TABLE)
        refuse_chunk(holder, "it holds a table");
    else if (!jumps && !holder->switches && is_reached_only_by_address(code, taker->target))
        refuse_chunk(holder, "it holds data");
    else if (jumps && is_label(chunk, taker))
        follow_label_tables(code, chunk, taker->target);
}

static void follow_tables(struct code *code, const takers_t *takers) {
    addresses_t referred = {0};
    VEC_EACH (taker, *takers)
        if ((*taker)->reference == REFERS_BY_ADDRESS)
            VEC_PUSH(referred, (*taker)->target);
    VEC_SORT(referred, by_value);
    VEC_EACH (taker, *takers) {
        uint32_t address = (*taker)->target;
        struct chunk *chunk = chunk_holding(code, (*taker)->address),
                     *holder = chunk_holding(code, address);
        if (!holder && address % sizeof(uint32_t) == 0)
            follow_table(code, chunk, address, table_limit(&referred, address), address, true);
        else if (holder && address != holder->span.address &&
                 (*taker)->reference == REFERS_BY_ADDRESS)
            follow_label(code, chunk, *taker, holder);
    }
    VEC_FREE(referred);
}

static void find_landing_pads(struct code *code, struct chunk *chunk) {
    addresses_t pads = {0};
    if (!read_landing_pads(&code->image, chunk->handlers, chunk->span.address, &pads))
        refuse_chunk(chunk, "its exception table cannot be read");
    VEC_EACH (pad, pads) {
        struct instruction *target = instruction_at(code, *pad);
        struct chunk *holder = chunk_holding(code, *pad);
        if (target)
            (target + (target->kind == LANDING && target + 1 < end_of(code, holder)))->marks |=
                PINNED | RESUMES;
        else if (holder)
            refuse_chunk(holder, "a landing pad lies inside one of its instructions");
        if (holder && holder != chunk)
            add_edge(code, chunk, holder);
    }
    VEC_FREE(pads);
}

// The kernel restarts these by their addresses.
static void protect_restartable_sequences(struct code *code) {
    const struct section *section = image_section(&code->image, "__rseq_cs");
    if (!section)
        return;
    VEC_EACH (chunk, code->chunks)
        EACH_INSTRUCTION (instruction, code, chunk)
            if (instruction->reference && span_holds(section->span, instruction->target))
                refuse_chunk(chunk, "it holds a restartable sequence");
}

static void follow_branches_in(struct code *code, const struct loaded *segment, uint32_t start,
                               uint32_t end) {
    struct loaded part = *segment;
    struct far_branch branch;
    part.span.size = end - part.span.address;
    for (uint32_t at = start - part.span.address; next_far_branch(&part, &at, &branch);) {
        struct instruction *target = instruction_at(code, branch.target);
        if (target && !branch.is_call && !chunk_at(code, branch.target))
            target->marks |= PINNED;
    }
}

// Assembly that nothing describes, such as the remedy for a fault, may jump back into a function.
static void follow_unknown_code(struct code *code) {
    VEC_EACH (segment, code->image.segments) {
        uint32_t start = segment->span.address, end = start + segment->span.size;
        if (!(segment->flags & PF_X))
            continue;
        VEC_EACH (chunk, code->chunks) {
            if (!span_holds(segment->span, chunk->span.address))
                continue;
            if (start < chunk->span.address)
                follow_branches_in(code, segment, start, chunk->span.address);
            start = chunk->span.address + chunk->span.size;
        }
        if (start < end)
            follow_branches_in(code, segment, start, end);
    }
}

void find_targets(struct code *code) {
    takers_t takers = {0};
    VEC_EACH (chunk, code->chunks) {
        EACH_INSTRUCTION (instruction, code, chunk) {
            if (instruction->reference)
                follow_reference(code, instruction);
            else if (instruction->target != NONE)
                follow_branch(code, chunk, instruction);
            if (instruction->reference && instruction->reference != REFERS_BY_ACCESS &&
                instruction->target != NONE)
                VEC_PUSH(takers, instruction);
        }
        if (chunk->handlers)
            find_landing_pads(code, chunk);
    }
    follow_unknown_code(code);
    follow_tables(code, &takers);
    protect_self_read_code(code, &takers);
    VEC_FREE(takers);
    VEC_EACH (pointer, code->pointers)
        take_address(code, *pointer);
    VEC_EACH (entrance, code->entrances) {
        struct instruction *instruction = instruction_at(code, *entrance);
        if (instruction)
            instruction->marks |= PINNED;
    }
    protect_restartable_sequences(code);
}
