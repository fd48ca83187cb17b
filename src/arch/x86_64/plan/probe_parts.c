#include "plan/probe_parts.h"

enum { KEPT_R10 = -16, KEPT_R11 = -24, KEPT_RAX = -32, KEPT_RDX = -40 };

static struct memory kept(const struct probe *probe, int32_t place) {
    return probe->spares_stack ? in_local(LOCAL_OVERFLOW_KEPT_END + place) : at(RSP, place);
}

static void move_scratch(const struct probe *probe, unsigned scratch,
                         enum memory_opcode direction) {
    if (scratch & SCRATCH_R10)
        emit_memory(probe->out, direction, R10, kept(probe, KEPT_R10));
    if (scratch & SCRATCH_R11)
        emit_memory(probe->out, direction, R11, kept(probe, KEPT_R11));
}

void move_live(const struct probe *probe, enum memory_opcode direction) {
    move_scratch(probe, probe->live & ~probe->spared, direction);
}

void point_at_slot(struct assembler *out, enum reg pointer, enum reg stack_address) {
    emit_move_low_half(out, pointer, stack_address);
    emit_memory(out, ADD_FROM_MEMORY, pointer, in_local(LOCAL_SHADOW));
}

// Near the stack's end the event is lost, so that the program's own instruction overflows it.
// Returns the skip over the call.
static uint32_t skip_near_overflow(struct assembler *out) {
    emit_store_constant(out, in_local(LOCAL_OVERFLOW_WATCHED), 1);
    emit_memory(out, COMPARE_MEMORY, RSP, in_local(LOCAL_OVERFLOW_END));
    uint32_t above = begin_skip(out, IF_NOT_BELOW);
    emit_memory(out, COMPARE_MEMORY, RSP, in_local(LOCAL_OVERFLOW_START));
    uint32_t below = begin_skip(out, IF_BELOW);
    emit_increment(out, in_local(LOCAL_OVERFLOW_SKIPS));
    emit_load_constant(out, R10, 0);
    point_at_slot(out, R11, RSP);
    uint32_t skip = begin_skip(out, ALWAYS);
    end_skip(out, above);
    end_skip(out, below);
    return skip;
}

static void call_trampoline(const struct probe *probe, struct memory trampoline) {
    bool may_skip = probe->spares_stack && !(probe->live & SCRATCH_FLAGS);
    uint32_t skip = may_skip ? skip_near_overflow(probe->out) : 0;
    emit_call(probe->out, trampoline);
    if (may_skip)
        end_skip(probe->out, skip);
    move_scratch(probe, probe->spared, LOAD);
}

void call_runtime(const struct probe *probe, uint32_t kind) {
    struct assembler *out = probe->out;
    if (kind == PROBE_ENTER || kind == PROBE_RESUME)
        emit_memory(out, LOAD_ADDRESS, R11,
                    at_place(in_module(kind == PROBE_ENTER ? probe->function : probe->address)));
    if (kind == PROBE_ENTER || kind == PROBE_ENTER_TAIL)
        emit_load_word(out, R10, kind | probe->word);
    else
        emit_load_constant(out, R10, kind);
    call_trampoline(probe, LINK(probe));
}

void call_runtime_with_row(const struct probe *probe, uint32_t kind) {
    struct assembler *out = probe->out;
    move_scratch(probe, probe->spared, STORE);
    if (probe->spared & SCRATCH_R10)
        emit_move_low_half(out, R10, R11);
    if (kind == PROBE_ENTER)
        emit_memory(out, LOAD_ADDRESS, R11, at_place(in_module(probe->function)));
    emit_append_word(out, R10, kind | probe->word);
    call_trampoline(probe, LINK(entry));
}

void probe_event(const struct probe *probe, uint32_t kind) {
    move_live(probe, STORE);
    call_runtime(probe, kind);
    move_live(probe, LOAD);
}

enum section_name begin_aside(const struct probe *probe, enum section_name section,
                              struct place label) {
    enum section_name before = probe->out->section;
    probe->out->section = section;
    bind_label(probe->out, label);
    stand_for(probe->out, probe->address, 0, false);
    return before;
}

void write_slow_path(const struct probe *probe, struct place slow, uint32_t kind,
                     struct place back) {
    struct place past = new_label(probe->out);
    if (probe->out->section == COLD) // it then stands in the way of the fast path
        emit_jump(probe->out, ALWAYS, past);
    enum section_name before = begin_aside(probe, COLD, slow);
    call_runtime(probe, kind);
    emit_jump(probe->out, ALWAYS, back);
    bind_label(probe->out, past);
    probe->out->section = before;
}

void point_at_node(struct assembler *out, enum reg pointer, struct memory reference) {
    reference.offset += REFERENCE_NODE;
    emit_memory(out, LOAD_32, pointer, reference);
    emit_memory(out, ADD_FROM_MEMORY, pointer, LINK(nodes));
}

void point_at_tail_row(struct assembler *out, enum reg slot, enum reg row, bool only_jumps) {
    point_at_slot(out, slot, RSP);
    if (!only_jumps)
        point_at_node(out, row, at(slot, OWN_SLOT));
    emit_memory(out, LOAD_32, row, only_jumps ? at(slot, OWN_SLOT) : at(row, NODE_TAIL_ROW));
    emit_memory(out, ADD_FROM_MEMORY, row, in_local(LOCAL_TABLE));
}

void say_inside(const struct probe *probe, enum inside inside) {
    emit_memory(probe->out, LOAD, R11, in_local(LOCAL_THREAD));
    emit_store_constant(probe->out, at(R11, THREAD_INSIDE), (int32_t)inside);
}

// Charges the time since the last probe to the running node of the thread at r11.
static void charge_ticks(const struct probe *probe) {
    struct assembler *out = probe->out;
    emit_compare_small(out, at(R11, THREAD_NO_COUNTER), 0);
    uint32_t forbidden = begin_skip(out, IF_UNEQUAL);
    emit_memory(out, STORE, RAX, kept(probe, KEPT_RAX));
    emit_memory(out, STORE, RDX, kept(probe, KEPT_RDX));
    if (probe->counts_reads)
        emit_increment(out, at(R11, THREAD_CLOCK_READS));
    emit_read_ticks(out);
    emit_memory(out, SUBTRACT_MEMORY, RAX, at(R11, THREAD_LAST_TICKS));
    uint32_t stepped_back = begin_skip(out, IF_NEGATIVE);
    emit_memory(out, ADD_TO_MEMORY, RAX, at(R11, THREAD_LAST_TICKS));
    point_at_node(out, RDX, at(R11, THREAD_CURRENT));
    emit_memory(out, ADD_TO_MEMORY, RAX, at(RDX, NODE_TICKS));
    end_skip(out, stepped_back);
    emit_memory(out, LOAD, RAX, kept(probe, KEPT_RAX));
    emit_memory(out, LOAD, RDX, kept(probe, KEPT_RDX));
    end_skip(out, forbidden);
}

void move_position(const struct probe *probe) {
    if (probe->ticks)
        charge_ticks(probe);
    emit_memory(probe->out, STORE, R10, at(R11, THREAD_CURRENT));
    emit_store_constant(probe->out, at(R11, THREAD_INSIDE), INSIDE_PROGRAM);
}
