// Decides which functions report their returns. A timed call ends in whichever function it has
// jumped to last.
#include "code/machine.h"
#include "code/worklist.h"
#include "plan/passes.h"

static bool *reports_returns(struct chunk *chunk) {
    return &chunk->reports_returns;
}

static void follow_jumps(struct code *code) {
    edges_t jumps = {0};
    VEC_EACH (edge, code->edges)
        VEC_PUSH(jumps, *edge);
    VEC_EACH (crossing, code->crossings)
        if (branch_of(code, crossing)->kind != CALL && crossing->to != NONE &&
            code->chunks.items[crossing->to].touched)
            VEC_PUSH(jumps, *crossing);
    spread_trait(code, &jumps, ALONG_EDGES, reports_returns);
    VEC_FREE(jumps);
}

static bool has_unknown_jump(const struct code *code, const struct chunk *chunk) {
    EACH_INSTRUCTION (exit, code, chunk)
        if (exit->marks & EXITS && exit->kind != RETURN && !jumps_to_left_out(code, exit) &&
            (!is_direct_jump(exit) || machine_slot(code, exit) != NONE))
            return true;
    return false;
}

static bool has_timed_function(const struct code *code, const char *const *glob) {
    VEC_EACH (chunk, code->chunks)
        if (chunk->flags & PLAN_TIMED && chunk->probing &&
            globs_match_names((struct globs){glob, 1}, chunk->symbol, chunk->aliases))
            return true;
    return false;
}

// Whether the module has a function for each --time, and all that those jump to.
static bool keeps_timed_calls(const struct code *code) {
    const struct plan_options *options = code->options;
    if (options->positions || options->tracing || options->boot)
        return false;
    for (size_t i = 0; i < options->timed.count; i++)
        if (!has_timed_function(code, &options->timed.items[i]))
            return false;
    VEC_EACH (chunk, code->chunks)
        if (chunk->reports_returns && has_unknown_jump(code, chunk))
            return false;
    return true;
}

void choose_returns(struct code *code) {
    const struct plan_options *options = code->options;
    VEC_EACH (chunk, code->chunks)
        chunk->reports_returns =
            chunk->touched &&
            (options->positions ||
             (times_calls(options) && chunk->flags & ~(uint32_t)(PLAN_RUNTIME | PLAN_INNER)));
    if (!times_calls(options))
        return;
    follow_jumps(code);
    if (keeps_timed_calls(code)) {
        VEC_EACH (chunk, code->chunks)
            chunk->flags |= chunk->flags & PLAN_TIMED ? PLAN_TIMED_WITHIN : 0U;
        return;
    }
    VEC_EACH (chunk, code->chunks)
        chunk->reports_returns |= chunk->touched && is_reached_by_pointer(chunk);
    follow_jumps(code);
}
