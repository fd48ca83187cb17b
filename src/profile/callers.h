// Recursion and tail calls are recorded flat, with the real caller aside. This finds its node.
#ifndef TARE_PROFILE_CALLERS_H
#define TARE_PROFILE_CALLERS_H

#include "model/model.h"

bool has_other_caller(const struct profile *profile, const struct node *node);

// For each node, the earlier one that called it: its sibling where that is the only one with the
// real caller's function, and otherwise its parent. To be freed.
uint32_t *calling_nodes(const struct profile *profile);

#endif
