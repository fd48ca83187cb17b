// Finds where the registers and flags that probes overwrite hold something, so that only those
// probes pay to keep them. Calls that leave the module follow the ABI; others are looked into.
#include "code/machine.h"
#include "code/shards.h"
#include "code/worklist.h"

#include <sys/param.h>

static bool *follows_abi(struct chunk *chunk) {
    return &chunk->follows_abi;
}

static void find_followers_of_abi(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        chunk->follows_abi = has_kind(chunk, CALL_INDIRECT);
    VEC_EACH (crossing, code->crossings)
        if (span_holds(code->plt, crossing->target))
            code->chunks.items[crossing->from].follows_abi = true;
    spread_trait(code, &code->crossings, AGAINST_EDGES, follows_abi);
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

// What a callee may leave alone, of the registers that are read after it returns.
static unsigned kept_across(const struct code *code, const struct instruction *call,
                            unsigned after) {
    const struct chunk *callee = after ? chunk_holding(code, call->target) : NULL;
    return callee && !callee->follows_abi && can_return(callee) ? after & SCRATCH_REGISTERS : 0;
}

static unsigned live_past_branch(const struct code *code, const struct chunk *chunk,
                                 const struct instruction *branch, unsigned at_labels) {
    unsigned after = live_after(code, chunk, branch);
    if (branch->kind == CALL)
        return branch->live_abroad | kept_across(code, branch, after);
    if (is_direct_jump(branch))
        return after | (span_holds(chunk->span, branch->target) ? live_at(code, branch->target)
                                                                : branch->live_abroad);
    if (branch->kind != JUMP_INDIRECT)
        return 0;
    // One that calls nothing may be handing on arguments of another convention.
    return branch->marks & EXITS ? (chunk->unwinds && chunk->calls ? 0 : SCRATCH_REGISTERS)
                                 : at_labels;
}

// Where a sweep changed what is live.
enum change { AT_LOOP = 1 << 0, AT_WAY_IN = 1 << 1 };

static unsigned sweep(const struct code *code, const struct chunk *chunk) {
    unsigned at_labels = 0, changes = 0;
    if (chunk->labelled)
        EACH_INSTRUCTION (label, code, chunk)
            at_labels |= label->marks & PINNED ? label->live : 0;
    uint32_t lowest_target = NONE;
    struct instruction *first = first_of(code, chunk), *instruction = end_of(code, chunk);
    unsigned live = instruction > first ? live_after(code, chunk, instruction - 1) : 0;
    while (instruction-- > first) {
        if (instruction->kind > LANDING || instruction->marks & PADDING) {
            live = instruction->kind < CALL ? live_after(code, chunk, instruction)
                                            : live_past_branch(code, chunk, instruction, at_labels);
            if (is_direct_jump(instruction) && span_holds(chunk->span, instruction->target))
                lowest_target = MIN(lowest_target, instruction->target);
        }
        unsigned before = instruction->live;
        live = before | instruction->reads | (live & ~(unsigned)instruction->kills);
        instruction->live = (uint8_t)live;
        if ((instruction > first && !(instruction->marks & (PINNED | TARGETED))) || live == before)
            continue;
        if ((instruction->marks & PINNED && chunk->labelled) ||
            (instruction->marks & TARGETED && instruction->address >= lowest_target))
            changes |= AT_LOOP;
        if (instruction->marks & PINNED || instruction == first)
            changes |= AT_WAY_IN;
    }
    return changes;
}

// Tells a branch what is read where it leads. Returns whether that has changed.
static bool look_abroad(const struct code *code, const struct edge *crossing) {
    struct instruction *branch = branch_of(code, crossing);
    unsigned live = live_at(code, crossing->target);
    if (crossing->to != NONE && code->chunks.items[crossing->to].follows_abi && live &&
        branch->kind == CALL)
        live &= SCRATCH_CHAIN;
    if (!live || live == branch->live_abroad)
        return false;
    branch->live_abroad = (uint8_t)live;
    return true;
}

// Returns whether more is now live where other chunks can lead.
static bool settle(const struct code *code, const struct chunk *chunk) {
    unsigned changes = 0, last;
    do
        changes |= last = sweep(code, chunk);
    while (last & AT_LOOP);
    return changes & AT_WAY_IN;
}

// A chunk that runs on reads its neighbour, which may be another thread's, and so it waits.
static void settle_shard(struct shard *shard) {
    bool *changed = shard->context;
    for (const struct chunk *chunk = shard->first; chunk < shard->end; chunk++)
        changed[chunk_number(&shard->code, chunk)] = chunk->runs_on || settle(&shard->code, chunk);
}

static void find_reads(const struct code *code) {
    VEC_EACH (crossing, code->crossings)
        if (crossing->to == NONE || code->chunks.items[crossing->to].unsafe)
            look_abroad(code, crossing);
    bool *changed = zeroed(code->chunks.count, sizeof *changed);
    struct shards shards = shards_of(code, changed);
    shards_run(&shards, settle_shard);
    struct worklist work = worklist_begin(code, &code->crossings, AGAINST_EDGES);
    for (uint32_t number = 0; number < code->chunks.count; number++)
        if (changed[number])
            worklist_add(&work, number);
    for (uint32_t number; (number = worklist_take(&work)) != NONE;) {
        bool tells = settle(code, &code->chunks.items[number]) || changed[number];
        changed[number] = false;
        if (!tells)
            continue;
        if (number && code->chunks.items[number - 1].runs_on)
            worklist_add(&work, number - 1);
        EACH_EDGE (crossing, work, number)
            if (look_abroad(code, crossing))
                worklist_add(&work, crossing->from);
    }
    free(changed);
}

// What a caller, or one of its own callers, reads after a call is the callee's to deliver or to
// leave alone.
static unsigned live_on_return(const struct code *code, const struct edge *crossing) {
    const struct chunk *from = &code->chunks.items[crossing->from];
    const struct instruction *branch = branch_of(code, crossing);
    if (branch->kind != CALL)
        return from->live_out;
    unsigned read = live_after(code, from, branch);
    const struct chunk *callee = &code->chunks.items[crossing->to];
    if (!(read | from->live_out) || !can_return(callee))
        return 0;
    if (callee->follows_abi)
        return read & callee->written;
    bool returns_next = branch + 1 < end_of(code, from) && branch[1].kind == RETURN;
    return read | (from->live_out & (returns_next ? UINT8_MAX : SCRATCH_REGISTERS));
}

static void hand_on(const struct code *code, const struct edge *crossing, struct worklist *work) {
    uint8_t live = (uint8_t)live_on_return(code, crossing);
    struct chunk *callee = &code->chunks.items[crossing->to];
    callee->live_out_directly |= live;
    if (live && live & ~callee->live_out) {
        callee->live_out |= live;
        worklist_add(work, crossing->to);
    }
}

// A caller in another module may rely on any register that the function leaves alone. Only one
// that calls nothing can promise that without saving the register, which reads it.
static unsigned kept_for_strangers(const struct chunk *chunk) {
    return is_reached_by_pointer(chunk) && !chunk->follows_abi
               ? SCRATCH_REGISTERS & ~(unsigned)chunk->written
               : 0;
}

static void find_live_out(const struct code *code, unsigned through_pointers) {
    VEC_EACH (chunk, code->chunks)
        chunk->live_out =
            (uint8_t)((chunk->address_taken ? through_pointers : 0) | kept_for_strangers(chunk));
    struct worklist work = worklist_begin(code, &code->crossings, ALONG_EDGES);
    VEC_EACH (crossing, code->crossings)
        if (crossing->to != NONE)
            hand_on(code, crossing, &work);
    for (uint32_t number; (number = worklist_take(&work)) != NONE;)
        EACH_EDGE (crossing, work, number)
            hand_on(code, crossing, &work);
}

// Returns what the chunk keeps across an indirect call.
static unsigned look_at_indirect_branches(const struct code *code, const struct chunk *chunk) {
    // The loader's functions for thread storage keep every register, and have no names.
    unsigned through_pointers = chunk->hook == HOOK_LOADER ? SCRATCH_REGISTERS : 0;
    if (!has_kind(chunk, JUMP_INDIRECT) && !has_kind(chunk, CALL_INDIRECT))
        return through_pointers;
    EACH_INSTRUCTION (instruction, code, chunk) {
        // It may hand on a register that its function has set.
        if (instruction->kind == JUMP_INDIRECT)
            instruction->live |= chunk->written & SCRATCH_REGISTERS;
        if (instruction->kind != CALL_INDIRECT || instruction->reference)
            continue;
        // Further on, a register only seems live where it is set on some paths and not on others.
        unsigned kept = live_after(code, chunk, instruction) & SCRATCH_REGISTERS;
        for (const struct instruction *next = instruction + 1;
             kept && next < end_of(code, chunk) && !(next->marks & (TARGETED | PINNED)); next++) {
            if (next->length > PUSH_SIZE) // a push may only be aligning the stack
                through_pointers |= kept & next->reads;
            kept &= falls_through(next) ? ~(unsigned)next->kills : 0;
        }
    }
    return through_pointers;
}

void find_live_registers(struct code *code) {
    find_followers_of_abi(code);
    find_reads(code);
    unsigned through_pointers = 0;
    VEC_EACH (chunk, code->chunks)
        through_pointers |= look_at_indirect_branches(code, chunk);
    find_live_out(code, through_pointers);
}
