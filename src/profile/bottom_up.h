// The tree turned over: each function with time of its own, then its callers, then theirs.
#ifndef TARE_PROFILE_BOTTOM_UP_H
#define TARE_PROFILE_BOTTOM_UP_H

#include "profile/tree.h"

// A node's total is the self time of the first function on its path, when reached through the rest;
// its calls are that function's too. A node whose total of `metric` is below `least` gets no
// children. The work is `depth` passes over the tree at most.
struct tree tree_bottom_up(const struct tree *tree, enum metric metric, double least, size_t depth);

#endif
