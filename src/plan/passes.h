// The passes that decide on probes, by the options, once the code is analysed.
#ifndef TARE_PLAN_PASSES_H
#define TARE_PLAN_PASSES_H

#include "code/analysis.h"
#include "code/code.h"

// Has an open image analysed, and runs them.
bool decide_probes(struct code *code, analyser *analyse, struct error *error);

// In their order.
void choose_functions(struct code *code);
void choose_sites(struct code *code);

// A late step of choose_functions.
void choose_returns(struct code *code);

// The last steps of choose_sites.
void find_depths(struct code *code);
void find_places(struct code *code);

static inline bool times_calls(const struct plan_options *options) {
    return options->timed.count || options->tracing || options->boot;
}

// Counting needs no probe where a throw or a longjmp arrives, but the calls that it ended may.
static inline bool watches_resumptions(const struct plan_options *options) {
    return options->positions || times_calls(options);
}

// Whether a return, or a jump out of its function, must pass through a stub.
bool needs_exit_probe(const struct code *code, const struct chunk *chunk,
                      const struct instruction *exit);

// As chunk_named_by_plt, where the branch can go straight to the function's probe.
struct chunk *chunk_behind_plt(const struct code *code, const struct instruction *branch);

// Whether a jump leaves for a function of the C runtime that has no probe.
bool jumps_to_left_out(const struct code *code, const struct instruction *jump);

// Whether a probed function's entry needs more than a stub can do, so that every call of it takes
// the slow path.
bool is_counted_by_runtime(const struct code *code, const struct chunk *chunk);

#endif
