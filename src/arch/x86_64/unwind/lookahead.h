// Finds a rule for code that has no unwind table, by reading on to where it returns.
#ifndef TARE_UNWIND_LOOKAHEAD_H
#define TARE_UNWIND_LOOKAHEAD_H

#include "unwind/rules.h"

// `address` is that of the next instruction to run. False if no way leads to a return. A call that
// never comes back can mislead it, so the result is only a guess.
bool rule_by_lookahead(const struct image *image, uint32_t address, struct unwind_rule *rule);

#endif
