// The probes before returns, jumps out of a function, and system calls.
#include "plan/probe_parts.h"
#include "protocol/timing.h"

enum { RED_ZONE = 128, KEPT_PROBE = -32 };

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

static void leave_by_writer(const struct probe *probe, struct place slow, uint32_t kind,
                            struct place done) {
    enum section_name before = begin_aside(probe, COLD, slow);
    emit_load_constant(probe->out, R10, kind);
    emit_call(probe->out, in_local(LOCAL_TIMING + TIMING_TRACE_EXIT));
    emit_jump(probe->out, ALWAYS, done);
    probe->out->section = before;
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
    if (probe->tracing && !probe->positions && !probe->spares_stack && probe->out->section != COLD)
        leave_by_writer(probe, slow, kind, done);
    else
        write_slow_path(probe, slow, kind, done);
}

void probe_exit(const struct probe *probe, bool shared) {
    move_live(probe, STORE);
    leave(probe, PROBE_LEAVE, shared);
    move_live(probe, LOAD);
}

// Takes a listed target straight into its probe. Returns the skip for one that needs no mark.
static uint32_t look_up_target(const struct probe *probe) {
    struct assembler *out = probe->out;
    emit_move_low_half(out, R11, R10);
    emit_mask(out, R11, JUMP_TARGET_MASK);
    emit_memory(out, ADD_FROM_MEMORY, R11, LINK(jump_targets));
    emit_memory(out, COMPARE_MEMORY, R10, at(R11, 0));
    uint32_t no_probe_listed = begin_skip(out, IF_UNEQUAL);
    emit_memory(out, LOAD, R10, at(R11, JUMP_TARGET_VALUE));
    emit_memory(out, STORE, R10, at(RSP, KEPT_PROBE));
    point_at_tail_row(out, R11, R10, probe->only_jumps);
    emit_jump_through(out, at(RSP, KEPT_PROBE));
    end_skip(out, no_probe_listed);
    emit_memory(out, STORE, R10, in_local(LOCAL_JUMP_TARGET));
    emit_complement(out, R10);
    emit_memory(out, COMPARE_MEMORY, R10, at(R11, 0));
    emit_complement(out, R10);
    return begin_skip(out, IF_EQUAL);
}

// A signal's handler keeps the mark once it has its stack pointer, but until then may change the
// target.
static void mark_jump(struct assembler *out, const struct place *slot) {
    if (slot) {
        emit_memory(out, LOAD_ADDRESS, R11, at_place(*slot));
        emit_memory(out, STORE, R11, in_local(LOCAL_JUMP_SLOT));
    }
    emit_memory(out, STORE, RSP, in_local(LOCAL_JUMP_SP));
    emit_memory(out, STORE, R10, in_local(LOCAL_JUMP_TARGET));
    emit_memory(out, LOAD, R10, LINK(blank));
    emit_memory(out, STORE, R10, in_local(LOCAL_TRUSTED));
}

// The target is in r10. It was read from `slot`, if that is not NULL.
static void follow_or_mark_jump(const struct probe *probe, const struct place *slot) {
    struct assembler *out = probe->out;
    bool looks_up = !(probe->live & SCRATCH_FLAGS) && !probe->spares_stack;
    bool may_end_call = probe->timed && !probe->tracing; // in a trace, every target has exits
    uint32_t ends_call = 0;
    if (!looks_up || may_end_call)
        emit_memory(out, STORE, R10, in_local(LOCAL_JUMP_TARGET));
    if (looks_up && may_end_call) {
        emit_memory(out, COMPARE_MEMORY, RSP, in_local(LOCAL_TIMED_SP));
        ends_call = begin_skip(out, IF_NOT_BELOW);
    }
    uint32_t unmarked = looks_up ? look_up_target(probe) : 0;
    if (ends_call)
        end_skip(out, ends_call);
    mark_jump(out, slot);
    if (unmarked)
        end_skip(out, unmarked);
}

void probe_jump(const struct probe *probe, const struct jump_source *source) {
    struct assembler *out = probe->out;
    move_live(probe, STORE);
    if (!source) {
        emit_memory(out, LOAD_ADDRESS, R10, at_place(in_module(probe->function)));
    } else if (source->slot) {
        emit_memory(out, LOAD, R10, at_place(*source->slot));
    } else {
        emit_as_load(out, R10, source->bytes, source->length, source->field, NULL);
    }
    follow_or_mark_jump(probe, source ? source->slot : NULL);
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
