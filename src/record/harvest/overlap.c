#include "record/harvest/overlap.h"

#include "base/arithmetic.h"

// Samples cannot tell how much of a wait was put to use. Against untouched programs it is about a
// third, whether a probe takes 2 ns in an interpreter or 20 ns in a database server: where probes
// miss the caches, so does the work behind them. The runtime's charges have no point, and hide
// none.
static uint64_t hidden_in(const struct charge *charge) {
    return charge->point ? charge->overhead / 3 : 0;
}

void overlap_add(struct overlap *overlap, const struct charge *charge) {
    overlap->hidden_ns += hidden_in(charge);
    overlap->seen_ns += charge->ns[OS_RUNNING];
}

uint64_t overlap_beside(const struct overlap *overlap, uint64_t seen_ns) {
    return scale(overlap->hidden_ns, seen_ns, overlap->seen_ns);
}

// It is spread over the function's lines, since the probe's own would seem hot otherwise.
void overlap_correct(const struct overlap *overlap, struct charge *charge) {
    uint64_t hidden_ns = hidden_in(charge);
    charge->overhead -= hidden_ns;
    charge->ns[OS_RUNNING] +=
        overlap->seen_ns ? overlap_beside(overlap, charge->ns[OS_RUNNING]) : hidden_ns;
}
