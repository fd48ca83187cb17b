// What --trace adds to a function's entry. Its exits are those of any timed function.
#include "plan/probe_parts.h"
#include "protocol/timing.h"

// The calls below it are traced, though its own cannot be.
static void announce_root(struct assembler *out) {
    emit_compare_small(out, in_local(LOCAL_TIMED_SP), TIMED_NONE);
    uint32_t known = begin_skip(out, IF_UNEQUAL);
    emit_store_constant(out, in_local(LOCAL_TIMED_SP), TIMED_NONE_KNOWN);
    end_skip(out, known);
}

void probe_trace(const struct probe *probe) {
    struct assembler *out = probe->out;
    struct memory writer = in_local(LOCAL_TIMING + TIMING_TRACE_ENTRY);
    bool is_root = probe->trace & PLAN_TRACE_ROOT;
    if (probe->word & PROBE_FRAMELESS && is_root)
        announce_root(out);
    if (probe->word & (PROBE_FRAMELESS | PROBE_WHOLE))
        return;
    if (is_root || out->section != HOT) {
        emit_call(out, writer);
        return;
    }
    struct place aside = new_label(out), back = new_label(out);
    emit_compare_small(out, in_local(LOCAL_TIMED_SP), TIMED_NONE);
    emit_jump(out, IF_UNEQUAL, aside);
    bind_label(out, back);
    enum section_name before = begin_aside(probe, WARM, aside);
    emit_call(out, writer);
    emit_jump(out, ALWAYS, back);
    out->section = before;
}
