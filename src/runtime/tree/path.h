// Says whether a function stands on a node's path already, without walking all of a long one.
#ifndef TARE_RUNTIME_TREE_PATH_H
#define TARE_RUNTIME_TREE_PATH_H

#include "runtime/runtime.h"

// The last path that was asked about. The next one mostly shares all but its end.
struct known_path {
    uint32_t in_use, length;
    struct path_step {
        uint32_t node, function;
    } steps[UINT16_MAX];
    uint16_t depths[ARENA_FUNCTIONS]; // where each function last stood
};

bool is_on_path(struct known_path *known, const struct arena_node *node, uint32_t function);

#endif
