// r11 holds the top frame and r10 a node. At a function's entry and exit nothing below the stack
// pointer is in use, so registers are kept there, under the slot that a call of the runtime takes.
//
// A signal can arrive between any two instructions. A frame counts only once its `sp` is stored,
// which is last; until then a handler's probes take the slow path and pass over it.
#include "plan/probes.h"

#include "code/machine.h"
#include "protocol/probe.h"

enum { KEPT_R10 = -16, KEPT_R11 = -24, KEPT_RAX = -32, KEPT_RDX = -40, RED_ZONE = 128 };

static void move_live(const struct probe *probe, enum memory_opcode direction, unsigned used) {
    if (probe->live & used & SCRATCH_R10)
        emit_memory(probe->out, direction, R10, at(RSP, KEPT_R10));
    if (probe->live & used & SCRATCH_R11)
        emit_memory(probe->out, direction, R11, at(RSP, KEPT_R11));
}

static void call_runtime(const struct probe *probe, uint32_t kind) {
    struct assembler *out = probe->out;
    bool enters = kind == PROBE_ENTER || kind == PROBE_ENTER_TAIL;
    if (enters) {
        emit_memory(out, LOAD_ADDRESS, R11, at_place(in_module(probe->function)));
        emit_load_word(out, R10, kind | probe->word);
    } else {
        emit_load_constant(out, R10, kind);
    }
    bool plain = !(probe->live & SCRATCH_FLAGS) &&
                 !(probe->word & (PROBE_FRAMELESS | PROBE_TIMED | PROBE_BOOT));
    emit_call(out, kind == PROBE_ENTER && plain ? LINK(entry_gate) : LINK(probe_gate));
}

void probe_event(const struct probe *probe, uint32_t kind) {
    move_live(probe, STORE, SCRATCH_REGISTERS);
    call_runtime(probe, kind);
    move_live(probe, LOAD, SCRATCH_REGISTERS);
}

// Ends a fast path that used the registers in `used`, with the way round it that `slow` labels.
static void finish(const struct probe *probe, struct place slow, uint32_t kind, unsigned used) {
    struct assembler *out = probe->out;
    struct place done = new_label(out);
    enum section_name section = out->section;
    bind_label(out, done);
    move_live(probe, LOAD, used);
    out->section = COLD;
    bind_label(out, slow);
    stand_for(out, probe->address, 0, false);
    move_live(probe, STORE, ~used);
    call_runtime(probe, kind);
    move_live(probe, LOAD, ~used);
    emit_jump(out, ALWAYS, done);
    out->section = section;
}

// Charges the time since the last probe to the node of the frame at r11 plus `frame`.
static void charge_ticks(const struct probe *probe, int32_t frame) {
    struct assembler *out = probe->out;
    if (!probe->ticks)
        return;
    emit_memory(out, STORE, RAX, at(RSP, KEPT_RAX));
    emit_memory(out, STORE, RDX, at(RSP, KEPT_RDX));
    emit_memory(out, LOAD, RDX, in_local(LOCAL_THREAD));
    emit_compare_small(out, at(RDX, THREAD_NO_COUNTER), 0);
    uint32_t forbidden = begin_skip(out, IF_UNEQUAL);
    emit_read_ticks(out);
    emit_memory(out, LOAD, RDX, in_local(LOCAL_THREAD));
    emit_increment(out, at(RDX, THREAD_CLOCK_READS));
    emit_memory(out, SUBTRACT_MEMORY, RAX, at(RDX, THREAD_LAST_TICKS));
    uint32_t stepped_back = begin_skip(out, IF_NEGATIVE);
    emit_memory(out, ADD_TO_MEMORY, RAX, at(RDX, THREAD_LAST_TICKS));
    emit_memory(out, LOAD, RDX, at(R11, frame + FRAME_NODE));
    emit_memory(out, ADD_TO_MEMORY, RAX, at(RDX, NODE_TICKS));
    end_skip(out, stepped_back);
    end_skip(out, forbidden);
    emit_memory(out, LOAD, RAX, at(RSP, KEPT_RAX));
    emit_memory(out, LOAD, RDX, at(RSP, KEPT_RDX));
}

// The same for a frame that ends. It is marked, so that samples show what the read really costs.
static void charge_last_ticks(const struct probe *probe, int32_t frame) {
    if (!probe->ticks)
        return;
    emit_store_constant(probe->out, at(R11, frame + FRAME_SP), FRAME_IN_EXIT);
    charge_ticks(probe, frame);
}

static void mark_above(struct assembler *out, int32_t mark) {
    emit_store_constant(out, at(R11, FRAME_SIZE + FRAME_SP), mark);
}

static void load_top(const struct probe *probe, unsigned used) {
    move_live(probe, STORE, used);
    emit_memory(probe->out, LOAD, R11, in_local(LOCAL_TOP));
}

static void check_top(struct assembler *out, enum condition unexpected, struct place slow) {
    emit_memory(out, COMPARE_MEMORY, RSP, at(R11, FRAME_SP));
    emit_jump(out, unexpected, slow);
}

static void find_child(const struct probe *probe, int32_t row, struct place slow) {
    struct assembler *out = probe->out;
    uint32_t function = probe->word & PROBE_FUNCTION;
    emit_memory(out, LOAD, R10, at(R11, FRAME_NODE));
    emit_memory(out, LOAD, R10, at(R10, row));
    emit_memory(out, LOAD_32, R10, in_row(R10, function));
    emit_memory(out, ADD_FROM_MEMORY, R10, LINK(nodes));
    emit_compare_function(out, at(R10, NODE_FUNCTION), function);
    emit_jump(out, IF_UNEQUAL, slow);
}

static void lower_top(struct assembler *out) {
    emit_arithmetic(out, SUBTRACT, R11, FRAME_SIZE);
    emit_memory(out, STORE, R11, in_local(LOCAL_TOP));
}

static bool needs_runtime(const struct probe *probe) {
    return probe->live & SCRATCH_FLAGS || probe->word & (PROBE_TIMED | PROBE_BOOT);
}

// A leaf's frame lies above the top, where the next call overwrites it. That call can only be a
// signal handler's, which then asks the runtime for its true caller.
static void check_for_leaf(const struct probe *probe, struct place slow) {
    load_top(probe, SCRATCH_REGISTERS);
    emit_compare_small(probe->out, at(R11, FRAME_SIZE + FRAME_SP), FRAME_IN_PROBE);
    emit_jump(probe->out, IF_GREATER, slow);
    move_live(probe, LOAD, SCRATCH_R11);
}

void probe_entry(const struct probe *probe, struct place direct, bool may_interrupt) {
    struct assembler *out = probe->out;
    if (needs_runtime(probe)) {
        bind_label(out, direct);
        probe_event(probe, PROBE_ENTER);
        return;
    }
    struct place slow = new_label(out);
    bool pushes = !(probe->word & (PROBE_LEAF | PROBE_FRAMELESS));
    int32_t frame = pushes ? 0 : FRAME_SIZE;
    if (may_interrupt)
        check_for_leaf(probe, slow);
    bind_label(out, direct);
    load_top(probe, SCRATCH_REGISTERS);
    if (!(probe->word & PROBE_FRAMELESS))
        mark_above(out, FRAME_IN_PROBE);
    check_top(out, IF_NOT_LESS, slow);
    find_child(probe, NODE_ROW, slow);
    if (pushes) {
        emit_arithmetic(out, ADD, R11, FRAME_SIZE);
        emit_test_bits(out, R11, SEGMENT_POSITION);
        emit_jump(out, IF_EQUAL, slow);
    }
    if (!(probe->word & PROBE_FRAMELESS)) {
        charge_ticks(probe, frame - FRAME_SIZE);
        if (pushes)
            emit_memory(out, STORE, R11, in_local(LOCAL_TOP));
        emit_memory(out, STORE, R10, at(R11, frame + FRAME_NODE));
        emit_memory(out, STORE, RSP, at(R11, frame + FRAME_SP));
    }
    emit_increment(out, at(R10, NODE_CALLS)); // last, to hand samples to the callee sooner
    finish(probe, slow, PROBE_ENTER, SCRATCH_REGISTERS);
}

void probe_tail_entry(const struct probe *probe) {
    struct assembler *out = probe->out;
    if (needs_runtime(probe) || probe->word & PROBE_FRAMELESS) {
        probe_event(probe, PROBE_ENTER_TAIL);
        return;
    }
    struct place slow = new_label(out);
    load_top(probe, SCRATCH_REGISTERS);
    check_top(out, IF_UNEQUAL, slow);
    mark_above(out, FRAME_IN_PROBE);
    find_child(probe, NODE_TAIL_ROW, slow);
    charge_ticks(probe, 0);
    emit_memory(out, STORE, R10, at(R11, FRAME_NODE));
    mark_above(out, FRAME_UNUSED);
    emit_increment(out, at(R10, NODE_CALLS));
    if (probe->word & PROBE_LEAF)
        lower_top(out);
    finish(probe, slow, PROBE_ENTER_TAIL, SCRATCH_REGISTERS);
}

static void leave_leaf(const struct probe *probe) {
    load_top(probe, SCRATCH_R11);
    if (!(probe->live & SCRATCH_FLAGS))
        charge_last_ticks(probe, FRAME_SIZE);
    mark_above(probe->out, FRAME_UNUSED);
    move_live(probe, LOAD, SCRATCH_R11);
}

void probe_exit(const struct probe *probe, uint32_t kind, bool shared) {
    struct assembler *out = probe->out;
    if (probe->word & PROBE_LEAF) {
        leave_leaf(probe);
        return;
    }
    if (probe->live & SCRATCH_FLAGS) {
        probe_event(probe, kind);
        return;
    }
    struct place slow = new_label(out), frameless = new_label(out);
    load_top(probe, SCRATCH_R11);
    if (shared) {
        check_top(out, IF_LESS, frameless);
        emit_jump(out, IF_UNEQUAL, slow);
    } else {
        check_top(out, IF_UNEQUAL, slow);
    }
    charge_last_ticks(probe, 0);
    lower_top(out); // first, so that samples go to the callee for as long as they can
    mark_above(out, FRAME_UNUSED);
    bind_label(out, frameless);
    finish(probe, slow, kind, SCRATCH_R11);
}

// Nobody knows yet whether the target has a probe. The frame is marked, and the next probe decides.
void probe_jump(const struct probe *probe, const struct jump_source *source) {
    struct assembler *out = probe->out;
    move_live(probe, STORE, SCRATCH_REGISTERS);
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
    struct place slow = new_label(out);
    if (probe->live & SCRATCH_FLAGS) {
        emit_jump(out, ALWAYS, slow);
    } else {
        emit_memory(out, LOAD, R11, in_local(LOCAL_TOP));
        check_top(out, IF_UNEQUAL, slow);
        emit_negate(out, at(R11, FRAME_SP));
    }
    finish(probe, slow, PROBE_JUMP, SCRATCH_REGISTERS);
}

static void check_zero(struct assembler *out, struct memory word, struct place slow) {
    emit_compare_small(out, word, 0);
    emit_jump(out, IF_UNEQUAL, slow);
}

// When setjmp first returns, nothing has been left behind, and the runtime need not know.
void probe_resume(const struct probe *probe, struct frame_rule rule) {
    struct assembler *out = probe->out;
    struct place slow = new_label(out);
    bool has_frame = rule.base == RULE_STACK || rule.base == RULE_FRAME;
    move_live(probe, STORE, SCRATCH_REGISTERS);
    if (has_frame)
        emit_memory(out, LOAD_ADDRESS, R11, at(rule.base == RULE_STACK ? RSP : RBP, rule.offset));
    else
        emit_load_constant(out, R11, 0);
    if (probe->live & SCRATCH_FLAGS || !has_frame) {
        emit_jump(out, ALWAYS, slow);
    } else {
        emit_memory(out, LOAD, R10, in_local(LOCAL_TOP));
        emit_memory(out, COMPARE_MEMORY, R11, at(R10, FRAME_SP));
        emit_jump(out, IF_UNEQUAL, slow);
        check_zero(out, at(R10, FRAME_SIZE + FRAME_SP), slow);
        emit_memory(out, LOAD, R10, in_local(LOCAL_THREAD));
        check_zero(out, at(R10, THREAD_IN_RUNTIME), slow);
    }
    finish(probe, slow, PROBE_RESUME, SCRATCH_REGISTERS);
}

void probe_find_unwind(const struct probe *probe) {
    call_runtime(probe, PROBE_FIND_UNWIND);
    emit_test_bits(probe->out, R11, 1);
    uint32_t not_a_stub = begin_skip(probe->out, IF_EQUAL);
    emit_load_constant(probe->out, RAX, 0);
    emit_return(probe->out);
    end_skip(probe->out, not_a_stub);
}

// This one stands in the middle of a function, whose red zone may be in use.
void probe_syscall(const struct probe *probe, uint8_t length) {
    struct assembler *out = probe->out;
    stand_for(out, probe->address, 0, false);
    emit_memory(out, LOAD_ADDRESS, RSP, at(RSP, -RED_ZONE));
    stand_for(out, probe->address, RED_ZONE, false);
    emit_call(out, LINK(syscall_gate));
    emit_memory(out, LOAD_ADDRESS, RSP, at(RSP, RED_ZONE));
    stand_for(out, probe->address, 0, false);
    uint32_t not_made = begin_skip_if_rcx_zero(out);
    emit_jump(out, ALWAYS, in_module(probe->address + length));
    end_skip(out, not_made);
    emit_jump(out, ALWAYS, in_module(probe->address));
}
