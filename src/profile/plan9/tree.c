#include "profile/plan9/tree.h"

#include "profile/stacks.h"

#include <sys/param.h>

struct plan9_tree plan9_tree_of(const struct analysis *analysis, const struct tree *source) {
    struct plan9_tree tree = {.ticks_per_second = 1000000000, .functions = frame_count(analysis)};
    for (uint32_t i = 0; i < source->nodes.count; i++) {
        const struct tree_node *node = &source->nodes.items[i];
        uint32_t frame = frame_of(analysis, node);
        const struct function *function = frame_function(analysis, frame);
        VEC_PUSH(tree.nodes, (struct plan9_node){
                                 .down = NONE,
                                 .right = i ? tree.nodes.items[node->parent].down : NONE,
                                 .function = frame,
                                 .pc = function ? function->address : 0,
                                 .calls = node->cost.calls,
                                 .ticks = (int64_t)MIN(node->cost.total_ns, INT64_MAX),
                             });
        if (i)
            tree.nodes.items[node->parent].down = i;
    }
    return tree;
}

static void push_children(plan9_walk_t *pending, const struct plan9_tree *tree, uint32_t node,
                          struct plan9_step child, enum plan9_order order) {
    size_t first = pending->count;
    for (child.node = tree->nodes.items[node].down; child.node != NONE;
         child.node = tree->nodes.items[child.node].right)
        VEC_PUSH(*pending, child);
    for (size_t last = pending->count; order == PLAN9_NEWEST_FIRST && first + 1 < last; first++) {
        child = pending->items[--last];
        pending->items[last] = pending->items[first];
        pending->items[first] = child;
    }
}

static void mark_reentries(plan9_walk_t *walk, const struct plan9_tree *tree) {
    uint32_t *open = zeroed(tree->functions, sizeof *open);
    uint32_t *path = zeroed(walk->count, sizeof *path), depth = 0;
    VEC_EACH (step, *walk) {
        while (depth > step->depth)
            open[path[--depth]]--;
        uint32_t function = tree->nodes.items[step->node].function;
        step->reentry = open[function]++ > 0;
        path[depth++] = function;
    }
    free(path);
    free(open);
}

plan9_walk_t plan9_walk(const struct plan9_tree *tree, enum plan9_order order) {
    plan9_walk_t walk = {0}, pending = {0};
    push_children(&pending, tree, 0, (struct plan9_step){.parent = NONE}, order);
    while (pending.count) {
        struct plan9_step step = pending.items[--pending.count];
        struct plan9_step child = {.parent = (uint32_t)VEC_PUSH(walk, step),
                                   .depth = step.depth + 1};
        push_children(&pending, tree, step.node, child, order);
    }
    VEC_FREE(pending);
    mark_reentries(&walk, tree);
    return walk;
}

uint64_t plan9_total(const struct plan9_tree *tree, uint32_t node) {
    int64_t ticks = tree->nodes.items[node].ticks;
    if (ticks < 0 && __builtin_add_overflow(ticks, tree->nodes.items[0].ticks, &ticks))
        return 0;
    return ticks < 0 ? 0 : (uint64_t)ticks;
}

uint64_t plan9_callees(const struct plan9_tree *tree, uint32_t node) {
    uint64_t sum = 0;
    for (uint32_t child = tree->nodes.items[node].down; child != NONE;
         child = tree->nodes.items[child].right)
        if (__builtin_add_overflow(sum, plan9_total(tree, child), &sum))
            return UINT64_MAX;
    return sum;
}

uint64_t plan9_self(const struct plan9_tree *tree, uint32_t node) {
    uint64_t total = plan9_total(tree, node), callees = plan9_callees(tree, node);
    return total > callees ? total - callees : 0;
}
