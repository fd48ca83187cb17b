// r11 points into the shadow and r10 refers to a node. At a function's entry and exit nothing below
// the stack pointer is in use, so registers are kept there, within the red zone.
//
// A signal can arrive between any two instructions. Its handler fills only deeper slots.
#include "plan/probes.h"

#include "code/machine.h"

enum { KEPT_R10 = -16, KEPT_R11 = -24, KEPT_RAX = -32, KEPT_RDX = -40, RED_ZONE = 128 };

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

static void move_live(const struct probe *probe, enum memory_opcode direction) {
    move_scratch(probe, probe->live & ~probe->spared, direction);
}

static void point_at_slot(struct assembler *out, enum reg pointer, enum reg stack_address) {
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

// After an entry, r10 and r11 are as the fast path would have them once it has counted the call.
static void call_runtime(const struct probe *probe, uint32_t kind) {
    struct assembler *out = probe->out;
    move_scratch(probe, probe->spared, STORE);
    if (kind == PROBE_ENTER || kind == PROBE_RESUME)
        emit_memory(out, LOAD_ADDRESS, R11,
                    at_place(in_module(kind == PROBE_ENTER ? probe->function : probe->address)));
    if (kind == PROBE_ENTER || kind == PROBE_ENTER_TAIL)
        emit_load_word(out, R10, kind | probe->word);
    else
        emit_load_constant(out, R10, kind);
    bool plain = kind == PROBE_ENTER && !(probe->word & ~(uint32_t)PROBE_FUNCTION);
    bool may_skip = probe->spares_stack && !(probe->live & SCRATCH_FLAGS);
    uint32_t skip = may_skip ? skip_near_overflow(out) : 0;
    emit_call(out, plain ? LINK(entry) : LINK(probe));
    if (may_skip)
        end_skip(out, skip);
    move_scratch(probe, probe->spared, LOAD);
}

void probe_event(const struct probe *probe, uint32_t kind) {
    move_live(probe, STORE);
    call_runtime(probe, kind);
    move_live(probe, LOAD);
}

static enum section_name begin_aside(const struct probe *probe, enum section_name section,
                                     struct place label) {
    enum section_name before = probe->out->section;
    probe->out->section = section;
    bind_label(probe->out, label);
    stand_for(probe->out, probe->address, 0, false);
    return before;
}

static void write_slow_path(const struct probe *probe, struct place slow, uint32_t kind,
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

static void point_at_node(struct assembler *out, enum reg pointer, struct memory reference) {
    reference.offset += REFERENCE_NODE;
    emit_memory(out, LOAD_32, pointer, reference);
    emit_memory(out, ADD_FROM_MEMORY, pointer, LINK(nodes));
}

static void say_inside(const struct probe *probe, enum inside inside) {
    emit_memory(probe->out, LOAD, R11, in_local(LOCAL_THREAD));
    emit_store_constant(probe->out, at(R11, THREAD_INSIDE), inside);
}

// Charges the time since the last probe to the running node of the thread at r11.
static void charge_ticks(const struct probe *probe) {
    struct assembler *out = probe->out;
    emit_compare_small(out, at(R11, THREAD_NO_COUNTER), 0);
    uint32_t forbidden = begin_skip(out, IF_UNEQUAL);
    emit_memory(out, STORE, RAX, kept(probe, KEPT_RAX));
    emit_memory(out, STORE, RDX, kept(probe, KEPT_RDX));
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

// Makes r10 the running node of the thread at r11.
static void move_position(const struct probe *probe) {
    if (probe->ticks)
        charge_ticks(probe);
    emit_memory(probe->out, STORE, R10, at(R11, THREAD_CURRENT));
    emit_store_constant(probe->out, at(R11, THREAD_INSIDE), INSIDE_PROGRAM);
}

static bool keeps_position(const struct probe *probe) {
    return probe->positions && !(probe->word & PROBE_FRAMELESS);
}

static void begin_entry(const struct probe *probe) {
    move_live(probe, STORE);
    if (keeps_position(probe))
        say_inside(probe, INSIDE_ENTRY_PROBE);
}

static bool needs_node(const struct probe *probe) {
    return probe->depth || probe->fills_own_slot || probe->intercept || keeps_position(probe);
}

// Counts the call in its caller's row, or in the tail row of the function that jumped.
static void count(const struct probe *probe, bool tail, struct place slow) {
    struct assembler *out = probe->out;
    uint32_t function = probe->word & PROBE_FUNCTION;
    enum reg slot = probe->spared & SCRATCH_R11 ? R10 : R11,
             row = probe->spared & SCRATCH_R10 ? R11 : R10;
    point_at_slot(out, slot, RSP);
    if (tail)
        point_at_node(out, row, at(slot, OWN_SLOT));
    emit_memory(out, LOAD_32, row, tail ? at(row, NODE_TAIL_ROW) : at(slot, 0));
    emit_memory(out, ADD_FROM_MEMORY, row, in_local(LOCAL_TABLE));
    emit_compare_tag(out, in_row(row, function, ENTRY_TAG), function);
    emit_jump(out, IF_UNEQUAL, slow);
    emit_increment(out, in_row(row, function, 0));
    if (needs_node(probe))
        emit_memory(out, LOAD, row, in_row(row, function, ENTRY_CALLEE));
}

// A function that calls nothing needs only one register, and leaves alone one that is live.
static struct probe sparing(struct probe probe) {
    if (!needs_node(&probe))
        probe.spared = probe.live & SCRATCH_R10 ? SCRATCH_R10 : probe.live & SCRATCH_R11;
    return probe;
}

// Anything may have called through a gate. Only from a trusted call is the slot not a leftover.
static void check_caller(struct assembler *out, struct place slow) {
    emit_memory(out, LOAD, R10, in_local(LOCAL_TRUSTED));
    emit_load_low_16(out, R11, at(RSP, 0));
    emit_load_element(out, R10, R10, R11);
    emit_memory(out, COMPARE_MEMORY, R10, at(RSP, 0));
    emit_jump(out, IF_UNEQUAL, slow);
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
    if (jumps)
        probe_jump(probe, &(struct jump_source){.slot = &slot});
    emit_jump(out, ALWAYS, in_module(entries->plt_entry));
    out->section = before;
}

static void enter_by_jump(const struct probe *probe, struct place counted) {
    struct place slow = new_label(probe->out);
    count(probe, true, slow);
    emit_jump(probe->out, ALWAYS, counted);
    write_slow_path(probe, slow, PROBE_ENTER_TAIL, counted);
}

// The labels within one copy of the lookup and the count.
struct counting {
    struct place lookup, counted, slow;
};

static struct counting new_counting(struct assembler *out) {
    return (struct counting){new_label(out), new_label(out), new_label(out)};
}

static void write_counting(const struct probe *probe, const struct counting *counting) {
    bind_label(probe->out, counting->lookup);
    count(probe, false, counting->slow);
    become_node(probe, counting->counted);
    write_slow_path(probe, counting->slow, PROBE_ENTER, counting->counted);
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
        emit_jump(out, ALWAYS, counting->slow);
        return;
    }
    check_caller(out, counting->slow);
    if (!entries->plt_entry)
        return;
    emit_jump(out, ALWAYS, counting->lookup);
    if (entries->jumped_to) {
        begin_aside(probe, WARM, entries->by_plt_jump);
        begin_entry(probe);
        check_binding(probe, entries, true);
        enter_by_jump(probe, counting->counted);
    }
    begin_hot_entry(probe, entries->by_plt_call, true);
    check_binding(probe, entries, false);
}

static void write_direct_jump_entry(const struct probe *probe, const struct entries *entries,
                                    const struct counting *counting) {
    if (!entries->jumped_to)
        return;
    begin_aside(probe, WARM, entries->by_jump);
    begin_entry(probe);
    enter_by_jump(probe, counting->counted);
    probe->out->section = HOT;
}

// Direct calls get a copy of their own where that spares them the keeping of a register.
static void enter_by_stub(const struct probe *probe, const struct entries *entries) {
    struct assembler *out = probe->out;
    struct counting counting = new_counting(out);
    struct place body = new_label(out);
    bool gate_is_cold = out->section == COLD;
    struct probe direct = gate_is_cold ? sparing(*probe) : *probe;
    write_indirect_entries(&direct, entries, &counting);
    if (!gate_is_cold && entries->called && probe->live != probe->live_directly &&
        !probe->intercept) {
        write_counting(probe, &counting);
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
    write_counting(&direct, &counting);
    write_direct_jump_entry(&direct, entries, &counting);
    finish_entry(&direct);
    bind_label(out, body);
}

static void enter_by_runtime(const struct probe *probe, const struct entries *entries) {
    struct assembler *out = probe->out;
    struct place done = new_label(out);
    if (out->section != HOT)
        emit_jump(out, ALWAYS, entries->by_call);
    if (entries->jumped_to) {
        enum section_name before = begin_aside(probe, WARM, entries->by_jump);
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

// The caller's node stands in the slot of the return address.
static void return_to_caller(const struct probe *probe, bool shared, struct place slow,
                             struct place done) {
    struct assembler *out = probe->out;
    point_at_slot(out, R11, RSP);
    if (shared) {
        emit_memory(out, LOAD, R10, in_local(LOCAL_THREAD));
        emit_memory(out, LOAD_32, R10, at(R10, THREAD_CURRENT + REFERENCE_NODE));
        emit_memory(out, COMPARE_MEMORY_32, R10, at(R11, OWN_SLOT + REFERENCE_NODE));
        emit_jump(out, IF_UNEQUAL, done);
    }
    emit_memory(out, LOAD, R10, at(R11, 0));
    emit_test(out, R10);
    emit_jump(out, IF_EQUAL, slow);
    say_inside(probe, INSIDE_EXIT_PROBE);
    move_position(probe);
}

// The scratch is saved already.
static void leave(const struct probe *probe, uint32_t kind, bool shared) {
    struct assembler *out = probe->out;
    if (!probe->timed && !probe->positions)
        return;
    if (probe->live & SCRATCH_FLAGS) {
        call_runtime(probe, kind);
        return;
    }
    struct place slow = new_label(out), done = new_label(out);
    if (probe->timed) {
        emit_memory(out, COMPARE_MEMORY, RSP, in_local(LOCAL_TIMED_SP));
        emit_jump(out, IF_NOT_BELOW, slow);
    }
    if (probe->positions)
        return_to_caller(probe, shared, slow, done);
    bind_label(out, done);
    write_slow_path(probe, slow, kind, done);
}

void probe_exit(const struct probe *probe, bool shared) {
    move_live(probe, STORE);
    leave(probe, PROBE_LEAVE, shared);
    move_live(probe, LOAD);
}

// Nobody knows yet whether the target has a probe. No return address is trusted until the next
// gate, where the runtime then decides whether this jump led there.
void probe_jump(const struct probe *probe, const struct jump_source *source) {
    struct assembler *out = probe->out;
    move_live(probe, STORE);
    if (!source) {
        emit_memory(out, LOAD_ADDRESS, R10, at_place(in_module(probe->function)));
    } else if (source->slot) {
        emit_memory(out, LOAD_ADDRESS, R10, at_place(*source->slot));
        emit_memory(out, STORE, R10, in_local(LOCAL_JUMP_SLOT));
        emit_memory(out, LOAD, R10, at(R10, 0));
    } else {
        emit_as_load(out, R10, source->bytes, source->length, source->field, NULL);
    }
    emit_memory(out, STORE, R10, in_local(LOCAL_JUMP_TARGET));
    emit_memory(out, STORE, RSP, in_local(LOCAL_JUMP_SP));
    emit_memory(out, LOAD, R10, LINK(blank));
    emit_memory(out, STORE, R10, in_local(LOCAL_TRUSTED));
    leave(probe, PROBE_JUMP, false);
    move_live(probe, LOAD);
}

void probe_switch_jump(const struct probe *probe, const struct jump_source *source) {
    move_live(probe, STORE);
    emit_as_load(probe->out, R11, source->bytes, source->length, source->field, NULL);
    call_runtime(probe, PROBE_SWITCH_JUMP);
    move_live(probe, LOAD);
}

// This one stands in the middle of a function, whose red zone may be in use.
void probe_syscall(const struct probe *probe, uint8_t length) {
    struct assembler *out = probe->out;
    stand_for(out, probe->address, 0, false);
    emit_memory(out, LOAD_ADDRESS, RSP, at(RSP, -RED_ZONE));
    stand_for(out, probe->address, RED_ZONE, false);
    emit_call(out, LINK(syscall));
    emit_memory(out, LOAD_ADDRESS, RSP, at(RSP, RED_ZONE));
    stand_for(out, probe->address, 0, false);
    uint32_t not_made = begin_skip_if_rcx_zero(out);
    emit_jump(out, ALWAYS, in_module(probe->address + length));
    end_skip(out, not_made);
    emit_jump(out, ALWAYS, in_module(probe->address));
}
