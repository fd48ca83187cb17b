#include "runtime/tree/path.h"

#include "base/own_memory.h"

// A shorter path is walked sooner than the tables' pages are touched.
enum { LEAST_DEPTH = 16 };

static const struct arena_node *node_above(const struct arena_node *node) {
    return &process_nodes[node->parent & ARENA_PARENT];
}

static uint32_t function_called(const struct arena_node *node) {
    return node->parent & ARENA_VIA ? 0 : node->function;
}

static bool walk_path(const struct arena_node *node, uint32_t function) {
    for (; node->function; node = node_above(node))
        if (function_called(node) == function)
            return true;
    return false;
}

static bool is_known(const struct known_path *known, const struct arena_node *node) {
    return !node->depth ||
           (node->depth <= known->length && known->steps[node->depth].node == number_of(node));
}

static void learn_path(struct known_path *known, const struct arena_node *last) {
    for (const struct arena_node *node = last; !is_known(known, node); node = node_above(node)) {
        known->steps[node->depth] = (struct path_step){number_of(node), function_called(node)};
        known->depths[function_called(node)] = (uint16_t)node->depth;
    }
    known->length = last->depth;
}

// A signal's handler may find the tables half written, and may leave them so for good.
bool is_on_path(struct known_path *known, const struct arena_node *node, uint32_t function) {
    if (node->depth < LEAST_DEPTH || node->depth >= UINT16_MAX ||
        !OWN_COMPARE_AND_SWAP(known->in_use, false, true))
        return walk_path(node, function);
    if (!is_known(known, node))
        learn_path(known, node);
    uint32_t depth = known->depths[function];
    bool found = depth <= node->depth && known->steps[depth].function == function;
    STORE(known->in_use, false);
    return found;
}
