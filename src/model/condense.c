#include "model/condense.h"

enum { LEAST_NODES = 100000 };

// The last is for a parent of which some child names another caller.
enum need { DROPPED, KEPT, KEPT_WITH_CALLERS };

struct needs {
    uint8_t *of_node;
    struct map callers; // has the parent and the caller of each such child
};

static void each_reference(struct profile *profile, void (*visit)(uint32_t *node, void *context),
                           void *context) {
#define REFERENCES(vec, field)                                                                     \
    VEC_EACH (row, vec)                                                                            \
        if (row->field != NONE)                                                                    \
    visit(&row->field, context)
    REFERENCES(profile->threads, root);
    REFERENCES(profile->figures, node);
    REFERENCES(profile->sample_rows, node);
    REFERENCES(profile->slices, node);
    REFERENCES(profile->waits, node);
    REFERENCES(profile->slowest, node);
    REFERENCES(profile->calls.trace, node);
    VEC_EACH (detail, profile->calls.details)
        REFERENCES(detail->parts, node);
    REFERENCES(profile->heap.sizes, root);
    REFERENCES(profile->heap.mappings, node);
    REFERENCES(profile->locks.locks, first_use);
    REFERENCES(profile->locks.uses, node);
#undef REFERENCES
}

// NOLINTNEXTLINE(readability-non-const-parameter): it shares its type with `renumber`.
static void keep(uint32_t *node, void *needs) {
    ((uint8_t *)needs)[*node] = KEPT;
}

static void renumber(uint32_t *node, void *places) {
    *node = ((const uint32_t *)places)[*node];
}

// Readers look for a node's real caller among its siblings, so those stay with it.
static inline bool may_be_caller(const struct needs *needs, const struct node *node) {
    return needs->of_node[node->parent] == KEPT_WITH_CALLERS &&
           map_get(&needs->callers, node->parent, node->function) != NONE;
}

static inline bool holds_only_calls(const struct node *node) {
    return node->parent != NONE && node->calls && !node_has_time(node) &&
           !(node->flags & ~(uint32_t)(NODE_REENTRY | NODE_TAIL));
}

static struct needs find_needs(struct profile *profile) {
    struct needs needs = {.of_node = zeroed(profile->nodes.count, 1)};
    uint8_t *need = needs.of_node;
    each_reference(profile, keep, need);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        if (!need[i] && holds_only_calls(node) && !may_be_caller(&needs, node))
            continue;
        need[i] = need[i] ? need[i] : KEPT;
        if (node->parent == NONE)
            continue;
        if (need[node->parent] != KEPT_WITH_CALLERS)
            need[node->parent] = node->caller == NONE ? KEPT : KEPT_WITH_CALLERS;
        if (node->caller != NONE)
            *map_at(&needs.callers, node->parent, node->caller) = 0;
    }
    return needs;
}

struct sums {
    VEC(struct node) nodes;
    struct map index;
    uint32_t *latest; // for each function, its last sum plus one
};

static void add_calls(struct sums *sums, uint32_t root, const struct node *node) {
    uint32_t *latest = &sums->latest[node->function];
    if (!*latest || sums->nodes.items[*latest - 1].parent != root) {
        const struct node blank = {.parent = root, .function = node->function, .caller = NONE};
        const struct node *sum =
            ROW_AT(map_at(&sums->index, root, node->function), sums->nodes, blank);
        *latest = (uint32_t)(sum - sums->nodes.items) + 1;
    }
    sums->nodes.items[*latest - 1].calls += node->calls;
}

void profile_condense(struct profile *profile) {
    size_t count = profile->nodes.count;
    if (count < LEAST_NODES || profile->boot.count)
        return;
    struct needs needs = find_needs(profile);
    uint8_t *need = needs.of_node;
    // A kept node's new number, and for a dropped one that of its root.
    uint32_t *places = zeroed_densely(count, sizeof *places);
    VEC(uint32_t) roots = {0}; // of the kept nodes
    struct sums sums = {.latest = zeroed(profile->functions.count, sizeof *sums.latest)};
    for (size_t i = 0; i < count; i++) {
        struct node node = profile->nodes.items[i];
        uint32_t parent = node.parent, root = (uint32_t)roots.count;
        if (parent != NONE) {
            root = need[parent] ? roots.items[places[parent]] : places[parent];
            if (!need[i] && may_be_caller(&needs, &node))
                need[i] = KEPT;
            node.parent = places[parent];
        }
        if (need[i]) {
            places[i] = (uint32_t)VEC_PUSH(roots, root);
            profile->nodes.items[places[i]] = node;
        } else {
            places[i] = root;
            add_calls(&sums, root, &node);
        }
    }
    profile->nodes.count = roots.count;
    each_reference(profile, renumber, places);
    VEC_EACH (sum, sums.nodes)
        VEC_PUSH(profile->nodes, *sum);
    VEC_FREE(sums.nodes);
    map_free(&sums.index);
    free(sums.latest);
    VEC_FREE(roots);
    free(places);
    free(need);
    map_free(&needs.callers);
}
