// The probes that count calls.
#include "plan/probe_parts.h"

static bool keeps_position(const struct probe *probe) {
    return probe->positions && !(probe->word & PROBE_FRAMELESS);
}

static void begin_entry(const struct probe *probe) {
    move_live(probe, STORE);
    if (keeps_position(probe))
        say_inside(probe, INSIDE_ENTRY_PROBE);
}

static bool needs_node(const struct probe *probe) {
    return probe->depth || probe->fills_own_slot || probe->intercept || probe->trace ||
           keeps_position(probe);
}

static enum reg row_register(const struct probe *probe) {
    return probe->spared & SCRATCH_R10 ? R11 : R10;
}

static void point_at_callers_row(const struct probe *probe) {
    enum reg slot = probe->spared & SCRATCH_R11 ? R10 : R11, row = row_register(probe);
    point_at_slot(probe->out, slot, RSP);
    emit_memory(probe->out, LOAD_32, row, at(slot, 0));
    emit_memory(probe->out, ADD_FROM_MEMORY, row, in_local(LOCAL_TABLE));
}

static void count_in_row(const struct probe *probe, struct place slow) {
    struct assembler *out = probe->out;
    enum reg row = row_register(probe);
    int32_t entry = probe->place * ENTRY_SIZE;
    emit_compare_tag(out, at(row, entry + ENTRY_TAG), probe->word & PROBE_FUNCTION);
    emit_jump(out, IF_UNEQUAL, slow);
    emit_increment(out, at(row, entry));
    if (needs_node(probe))
        emit_memory(out, LOAD, row, at(row, entry + ENTRY_CALLEE));
}

// A function that calls nothing needs only one register, and leaves alone one that is live.
static struct probe sparing(struct probe probe) {
    if (!needs_node(&probe))
        probe.spared = probe.live & SCRATCH_R10 ? SCRATCH_R10 : probe.live & SCRATCH_R11;
    return probe;
}

// Anything may have called through a gate. Only from a trusted call is the slot not a leftover.
static void check_caller(struct assembler *out, struct place untrusted) {
    emit_memory(out, LOAD, R10, in_local(LOCAL_TRUSTED));
    emit_load_low_16(out, R11, at(RSP, 0));
    emit_load_element(out, R10, R10, R11);
    emit_memory(out, COMPARE_MEMORY, R10, at(RSP, 0));
    emit_jump(out, IF_UNEQUAL, untrusted);
}

static void fill_slots(const struct probe *probe) {
    if (probe->depth)
        emit_memory(probe->out, STORE, R10, at(R11, -probe->depth));
    if (probe->fills_own_slot && probe->depth != -OWN_SLOT)
        emit_memory(probe->out, STORE, R10, at(R11, OWN_SLOT));
}

// The runtime calls the rest of the stub from further down the stack.
static void go_through_intercept(const struct probe *probe) {
    struct assembler *out = probe->out;
    struct place rest = new_label(out);
    emit_store_constant(out, at(RSP, INTERCEPT_KIND), (int32_t)probe->intercept);
    emit_memory(out, LOAD_ADDRESS, R11, at_place(rest));
    emit_jump_through(out, LINK(intercept));
    bind_label(out, rest);
    point_at_slot(out, R11, RSP);
    fill_slots(probe);
}

static void finish_entry(const struct probe *probe) {
    if (probe->trace)
        probe_trace(probe);
    if (probe->intercept)
        go_through_intercept(probe);
    move_live(probe, LOAD);
}

static void become_node(const struct probe *probe, struct place counted) {
    bind_label(probe->out, counted);
    fill_slots(probe);
    if (keeps_position(probe)) {
        emit_memory(probe->out, LOAD, R11, in_local(LOCAL_THREAD));
        move_position(probe);
    }
}

// Goes on only if the function's slot in the GOT holds the function. Otherwise the branch goes to
// the PLT after all, with a probe before it if it is a jump.
static void check_binding(const struct probe *probe, const struct entries *entries, bool jumps) {
    struct assembler *out = probe->out;
    struct place slot = in_module(entries->plt_slot), replaced = new_label(out);
    emit_memory(out, LOAD_ADDRESS, R11, at_place(in_module(probe->function)));
    emit_memory(out, COMPARE_MEMORY, R11, at_place(slot));
    emit_jump(out, IF_UNEQUAL, replaced);
    enum section_name before = begin_aside(probe, COLD, replaced);
    if (keeps_position(probe))
        say_inside(probe, INSIDE_PROGRAM);
    move_live(probe, LOAD);
    struct probe jumper = *probe;
    jumper.only_jumps = false; // any function may have made the jump
    if (jumps)
        probe_jump(&jumper, &(struct jump_source){.slot = &slot});
    emit_jump(out, ALWAYS, in_module(entries->plt_entry));
    out->section = before;
}

static void enter_by_jump(const struct probe *probe, bool from_jumper, struct place counted) {
    struct assembler *out = probe->out;
    struct place slow = new_label(out);
    point_at_tail_row(out, probe->spared & SCRATCH_R11 ? R10 : R11, row_register(probe),
                      from_jumper);
    count_in_row(probe, slow);
    emit_jump(out, ALWAYS, counted);
    enum section_name before = begin_aside(probe, COLD, slow);
    call_runtime_with_row(probe, PROBE_ENTER_TAIL);
    emit_jump(out, ALWAYS, counted);
    out->section = before;
}

// The labels within one copy of the lookup and the count.
struct counting {
    struct place lookup, counted, untrusted;
};

static struct counting new_counting(struct assembler *out) {
    return (struct counting){new_label(out), new_label(out), new_label(out)};
}

// The last jump is never run. It shows the runtime where an indirect tail call may come in.
static void write_counting(const struct probe *probe, const struct counting *counting, bool gated) {
    struct assembler *out = probe->out;
    struct place in_row = new_label(out), slow = new_label(out);
    bind_label(out, counting->lookup);
    point_at_callers_row(probe);
    bind_label(out, in_row);
    count_in_row(probe, slow);
    become_node(probe, counting->counted);

    enum section_name before = begin_aside(probe, COLD, counting->untrusted);
    if (gated)
        emit_load_constant(out, row_register(probe), NO_ROW);
    bind_label(out, slow);
    call_runtime_with_row(probe, PROBE_ENTER);
    emit_jump(out, ALWAYS, counting->counted);
    if (gated && !probe->spared && !probe->spares_stack && !(probe->word & PROBE_FRAMELESS))
        emit_jump(out, ALWAYS, in_row);
    else
        emit_trap(out);
    out->section = before;
}

static void begin_hot_entry(const struct probe *probe, struct place label, bool aligned) {
    probe->out->section = HOT;
    if (aligned)
        align_code(probe->out, STUB_ALIGNMENT);
    begin_aside(probe, HOT, label);
    begin_entry(probe);
}

// The ways in for callers that may keep more than those which name the function: the gate, and the
// module's own PLT. They end where the lookup is to follow.
static void write_indirect_entries(const struct probe *probe, const struct entries *entries,
                                   const struct counting *counting) {
    struct assembler *out = probe->out;
    begin_entry(probe);
    if (out->section == COLD) {
        emit_jump(out, ALWAYS, counting->untrusted);
        return;
    }
    check_caller(out, counting->untrusted);
    if (!entries->plt_entry)
        return;
    emit_jump(out, ALWAYS, counting->lookup);
    if (entries->jumped_to[false]) {
        begin_aside(probe, WARM, entries->by_plt_jump);
        begin_entry(probe);
        check_binding(probe, entries, true);
        enter_by_jump(probe, false, counting->counted);
    }
    begin_hot_entry(probe, entries->by_plt_call, true);
    check_binding(probe, entries, false);
}

static void write_direct_jump_entry(const struct probe *probe, const struct entries *entries,
                                    const struct counting *counting) {
    for (int only_jumps = false; only_jumps <= true; only_jumps++) {
        if (!entries->jumped_to[only_jumps])
            continue;
        begin_aside(probe, WARM, entries->by_jump[only_jumps]);
        begin_entry(probe);
        enter_by_jump(probe, only_jumps, counting->counted);
        probe->out->section = HOT;
    }
}

// Direct calls get a copy of their own where that spares them the keeping of a register.
static void enter_by_stub(const struct probe *probe, const struct entries *entries) {
    struct assembler *out = probe->out;
    struct counting counting = new_counting(out);
    struct place body = new_label(out);
    bool gate_is_cold = out->section == COLD, gated = true;
    struct probe direct = gate_is_cold ? sparing(*probe) : *probe;
    write_indirect_entries(&direct, entries, &counting);
    if (!gate_is_cold && entries->called && probe->live != probe->live_directly &&
        !probe->intercept && !probe->trace) {
        write_counting(probe, &counting, true);
        gated = false;
        move_live(probe, LOAD);
        emit_jump(out, ALWAYS, body);
        direct.live = probe->live_directly;
        direct = sparing(direct);
        counting = new_counting(out);
        begin_hot_entry(&direct, entries->by_call, true);
    } else if (gate_is_cold || !(probe->live || keeps_position(probe))) {
        begin_hot_entry(&direct, entries->by_call, gate_is_cold);
    } else if (entries->called) {
        uint32_t skip = begin_skip(out, ALWAYS);
        begin_hot_entry(probe, entries->by_call, false);
        end_skip(out, skip);
    } else {
        begin_aside(probe, WARM, entries->by_call);
        begin_entry(probe);
        emit_jump(out, ALWAYS, counting.lookup);
        out->section = HOT;
    }
    write_counting(&direct, &counting, gated);
    write_direct_jump_entry(&direct, entries, &counting);
    finish_entry(&direct);
    bind_label(out, body);
}

static void enter_by_runtime(const struct probe *probe, const struct entries *entries) {
    struct assembler *out = probe->out;
    struct place done = new_label(out);
    if (out->section != HOT)
        emit_jump(out, ALWAYS, entries->by_call);
    if (entries->jumped_to[false] || entries->jumped_to[true]) {
        enum section_name before = begin_aside(probe, WARM, entries->by_jump[false]);
        bind_label(out, entries->by_jump[true]);
        move_live(probe, STORE);
        call_runtime(probe, PROBE_ENTER_TAIL);
        emit_jump(out, ALWAYS, done);
        out->section = before;
    }
    begin_aside(probe, HOT, entries->by_call);
    move_live(probe, STORE);
    call_runtime(probe, PROBE_ENTER);
    bind_label(out, done);
    finish_entry(probe);
}

void probe_entry(const struct probe *probe, const struct entries *entries) {
    (probe->word & PROBE_WHOLE ? enter_by_runtime : enter_by_stub)(probe, entries);
}

void probe_call(const struct probe *probe, const struct plan_range *range) {
    struct assembler *out = probe->out;
    bool by_frame = range->base == RETURN_FROM_FRAME;
    move_live(probe, STORE);
    point_at_slot(out, R11, by_frame ? RBP : RSP);
    emit_memory(out, LOAD, R10, at(R11, range->offset + (by_frame ? 0 : SLOT_STEP) + OWN_SLOT));
    if (by_frame)
        point_at_slot(out, R11, RSP);
    emit_memory(out, STORE, R10, at(R11, 0));
    move_live(probe, LOAD);
}
