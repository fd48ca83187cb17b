#include "record/harvest/tree_index.h"

#include "base/compare.h"

enum { MOST_HIDDEN_LEVELS = 3 };

#define EACH_CHILD(child, index, parent)                                                           \
    for (uint32_t child = (parent) < (index)->kin.count ? (index)->kin.items[parent].last_child    \
                                                        : NONE;                                    \
         child != NONE; child = (index)->kin.items[child].sibling)

void tree_index_open(struct tree_index *index, struct profile *profile) {
    *index = (struct tree_index){.profile = profile};
    VEC_RESERVE(index->kin, profile->nodes.count);
    VEC_EACH (node, profile->nodes) {
        uint32_t number = (uint32_t)VEC_PUSH(index->kin, (struct kin){NONE, NONE});
        if (node->parent == NONE)
            continue;
        index->kin.items[number].sibling = index->kin.items[node->parent].last_child;
        index->kin.items[node->parent].last_child = number;
    }
}

void tree_index_close(struct tree_index *index) {
    VEC_FREE(index->kin);
    VEC_FREE(index->found);
    map_free(&index->added);
    map_free(&index->only_node);
}

static uint32_t caller_of(const struct node *nodes, const struct node *node) {
    return node->caller != NONE ? node->caller : nodes[node->parent].function;
}

static unsigned fitness(const struct node *nodes, const struct node *node,
                        struct sought_call call) {
    bool is_tail = node->flags & NODE_TAIL;
    return call.by_tail ? 2U * is_tail + (caller_of(nodes, node) == call.caller)
                        : 2U * (caller_of(nodes, node) == call.caller) + !is_tail;
}

static uint32_t better(const struct tree_index *index, uint32_t best, uint32_t other,
                       struct sought_call call) {
    if (best == NONE || other == NONE)
        return best == NONE ? other : best;
    const struct node *nodes = index->profile->nodes.items, *a = &nodes[best], *b = &nodes[other];
    return COMPARE_KEYS((fitness(nodes, a, call), a->calls), (fitness(nodes, b, call), b->calls)) >
                   0
               ? best
               : other;
}

uint32_t counted_child(const struct tree_index *index, uint32_t parent, struct sought_call call) {
    uint32_t best = NONE;
    EACH_CHILD (child, index, parent)
        if (index->profile->nodes.items[child].function == call.function)
            best = better(index, best, child, call);
    return best;
}

struct search {
    const struct tree_index *index;
    struct sought_call call;
    const bool *is_hidden;
    size_t functions;
};

// What a function reached by a jump is its tail child. What that one called hangs from it in turn.
static uint32_t search_below(const struct search *search, uint32_t parent, int levels) {
    const struct tree_index *index = search->index;
    const struct node *nodes = index->profile->nodes.items;
    uint32_t best = NONE;
    EACH_CHILD (child, index, parent) {
        bool hidden =
            nodes[child].function < search->functions && search->is_hidden[nodes[child].function];
        EACH_CHILD (grandchild, index, child) {
            const struct node *node = &nodes[grandchild];
            bool follows = hidden || node->flags & NODE_TAIL || node->caller == search->call.caller;
            if (node->function == search->call.function && follows)
                best = better(index, best, grandchild, search->call);
        }
        if (hidden && levels > 1)
            best = better(index, best, search_below(search, child, levels - 1), search->call);
    }
    return best;
}

uint32_t counted_below(const struct tree_index *index, uint32_t parent, struct sought_call call,
                       const bool *is_hidden, size_t functions) {
    return search_below(&(struct search){index, call, is_hidden, functions}, parent,
                        MOST_HIDDEN_LEVELS);
}

// Maps the root and each function to its only node, or to the root if it has several.
static void list_only_nodes(struct tree_index *index, uint32_t root) {
    const struct node *nodes = index->profile->nodes.items;
    VEC(uint32_t) pending = {0}, functions = {0};
    VEC_RESERVE(index->found, index->profile->functions.count);
    while (index->found.count < index->profile->functions.count)
        VEC_PUSH(index->found, NONE);
    for (VEC_PUSH(pending, root); pending.count;) {
        uint32_t number = pending.items[--pending.count], function = nodes[number].function;
        if (function != NONE && !(nodes[number].flags & NODE_REENTRY)) {
            uint32_t *only = &index->found.items[function];
            if (*only == NONE)
                VEC_PUSH(functions, function);
            *only = *only == NONE ? number : root;
        }
        EACH_CHILD (child, index, number)
            VEC_PUSH(pending, child);
    }
    *map_at(&index->only_node, root, NONE) = root;
    VEC_EACH (function, functions) {
        *map_at(&index->only_node, root, *function) = index->found.items[*function];
        index->found.items[*function] = NONE;
    }
    VEC_FREE(functions);
    VEC_FREE(pending);
}

uint32_t counted_anywhere(struct tree_index *index, uint32_t root, uint32_t function) {
    if (map_get(&index->only_node, root, NONE) == NONE) // which is the root's own function
        list_only_nodes(index, root);
    uint32_t node = map_get(&index->only_node, root, function);
    return node == root ? NONE : node;
}

uint32_t counted_past_budget(const struct tree_index *index, uint32_t root) {
    EACH_CHILD (child, index, root)
        if (index->profile->nodes.items[child].flags & NODE_TRUNCATED)
            return child;
    return NONE;
}

uint32_t uncounted_child(struct tree_index *index, uint32_t parent, uint32_t function,
                         uint32_t caller, uint32_t flags) {
    struct profile *profile = index->profile;
    if (caller == profile->nodes.items[parent].function)
        caller = NONE;
    uint32_t *number =
        map_at(&index->added, (uint64_t)parent << 32 | function, (uint64_t)caller << 32 | flags);
    if (*number != NONE)
        return *number;
    for (uint32_t above = parent; above != NONE; above = profile->nodes.items[above].parent)
        flags |= profile->nodes.items[above].function == function ? NODE_REENTRY : 0U;
    return *number = (uint32_t)VEC_PUSH(profile->nodes, (struct node){.parent = parent,
                                                                      .function = function,
                                                                      .caller = caller,
                                                                      .flags = flags});
}
