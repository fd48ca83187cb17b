#include "profile/callers.h"

static const uint32_t SEVERAL = NONE - 1;

bool has_other_caller(const struct profile *profile, const struct node *node) {
    return node->caller != NONE && node->parent != NONE &&
           node->caller != profile->nodes.items[node->parent].function;
}

// Maps a parent and a function to its one child with that function, or to SEVERAL. Only parents
// with a child that has another caller are in it.
static struct map index_siblings(const struct profile *profile) {
    struct map siblings = {0};
    bool *needed = zeroed(profile->nodes.count, sizeof *needed);
    VEC_EACH (node, profile->nodes)
        if (has_other_caller(profile, node))
            needed[node->parent] = true;
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (node->parent != NONE && needed[node->parent]) {
            uint32_t *child = map_at(&siblings, node->parent, node->function);
            *child = *child == NONE ? i : SEVERAL;
        }
    }
    free(needed);
    return siblings;
}

uint32_t *calling_nodes(const struct profile *profile) {
    struct map siblings = index_siblings(profile);
    uint32_t *callers = zeroed(profile->nodes.count, sizeof *callers);
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        uint32_t sibling =
            has_other_caller(profile, node) ? map_get(&siblings, node->parent, node->caller) : NONE;
        callers[i] = sibling < i ? sibling : node->parent;
    }
    map_free(&siblings);
    return callers;
}
