// Grows the calling thread's tree.
#ifndef TARE_RUNTIME_TREE_TREE_H
#define TARE_RUNTIME_TREE_TREE_H

#include "runtime/runtime.h"

// A tree's root, or NULL.
struct arena_node *tree_plant(void);

// The node for a call or a jump from `from` to `function`.
struct arena_node *tree_step(struct arena_node *from, uint32_t function, bool tail);

// The node above, passing over one that only names a caller.
struct arena_node *tree_parent(const struct arena_node *node);

#endif
