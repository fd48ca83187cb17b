#include "profile/stacks.h"

#include "base/compare.h"

#include <sys/param.h>

static uint32_t extra_frame(const struct analysis *analysis, uint32_t extra) {
    return (uint32_t)analysis->profile->functions.count + extra;
}

size_t frame_count(const struct analysis *analysis) {
    return extra_frame(analysis, FRAME_EXTRAS);
}

uint32_t frame_of(const struct analysis *analysis, const struct tree_node *node) {
    if (node->function != NONE)
        return node->function;
    return extra_frame(analysis, node->parent == NONE ? FRAME_OUTSIDE : FRAME_TRUNCATED);
}

bool frame_is_hidden(const struct analysis *analysis, uint32_t frame) {
    return frame < analysis->profile->functions.count && analysis->functions[frame].hidden;
}

const char *frame_name(const struct analysis *analysis, uint32_t frame, bool demangled) {
    if (frame == extra_frame(analysis, FRAME_OUTSIDE))
        return "[outside]";
    if (frame == extra_frame(analysis, FRAME_DEEPER))
        return "[deeper]";
    if (frame_is_hidden(analysis, frame))
        return "[hidden]";
    return analysis_name(analysis, frame_function(analysis, frame) ? frame : NONE, demangled);
}

const struct function *frame_function(const struct analysis *analysis, uint32_t frame) {
    const struct profile *profile = analysis->profile;
    return frame < profile->functions.count ? &profile->functions.items[frame] : NULL;
}

// For each node, itself or its ancestor at the greatest depth that a stack shows; to be freed.
static uint32_t *anchors_of(const struct tree *tree) {
    uint32_t *anchors = zeroed(tree->nodes.count, sizeof *anchors);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        anchors[i] = node->depth <= STACK_DEPTH ? i : anchors[node->parent];
    }
    return anchors;
}

static int in_order(const void *first, const void *second) {
    const struct stack *a = first, *b = second;
    return COMPARE_KEYS((a->process, a->thread, a->node, a->deep_frame),
                        (b->process, b->thread, b->node, b->deep_frame));
}

static void sum_equal_neighbours(stacks_t *stacks) {
    size_t kept = 0;
    VEC_EACH (stack, *stacks) {
        if (kept && !in_order(&stacks->items[kept - 1], stack))
            cost_add_self(&stacks->items[kept - 1].cost, &stack->cost);
        else
            stacks->items[kept++] = *stack;
    }
    stacks->count = kept;
}

stacks_t stacks_of(const struct analysis *analysis, enum stack_split split) {
    const struct profile *profile = analysis->profile;
    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint32_t *anchors = anchors_of(&analysis->tree);
    stacks_t stacks = {0};
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct part *part = &analysis->parts[i];
        const struct cost own = part_cost(part);
        if (part->node == NONE || figures_are_zero(own.self))
            continue;
        uint32_t process = profile->threads.items[part->thread].process;
        uint32_t anchor = anchors[part->node];
        struct stack stack = {
            .process = split == STACKS_SUMMED ? NONE : process,
            .thread = split == STACKS_BY_THREAD ? part->thread : NONE,
            .node = anchor,
            .deep_frame = anchor == part->node ? NONE : frame_of(analysis, &nodes[part->node]),
        };
        cost_add_part(&stack.cost, part);
        VEC_PUSH(stacks, stack);
    }
    free(anchors);
    VEC_SORT(stacks, in_order);
    sum_equal_neighbours(&stacks);
    return stacks;
}

size_t stack_frames(const struct analysis *analysis, const struct stack *stack,
                    uint32_t frames[STACK_MOST_FRAMES]) {
    const struct tree_node *nodes = analysis->tree.nodes.items;
    size_t count = MAX(nodes[stack->node].depth, 1);
    uint32_t node = stack->node;
    for (size_t at = count; at--; node = nodes[node].parent)
        frames[at] = frame_of(analysis, &nodes[node]);
    if (stack->deep_frame != NONE) {
        frames[count++] = extra_frame(analysis, FRAME_DEEPER);
        frames[count++] = stack->deep_frame;
    }
    return count;
}

// Indices change from one snapshot to the next, so a path is known by a hash of its functions.
static uint64_t hash_with_frame(uint64_t hash, const struct analysis *analysis, uint32_t frame) {
    const struct function *function = frame_function(analysis, frame);
    hash = (hash ^ hash >> 29 ^ (function ? function->address : 0)) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 31 ^ text_hash(frame_name(analysis, frame, false));
}

// Estimated time can fall back a little. It then counts again only once it has caught up.
static void take_gain(uint64_t *value, uint64_t *seen) {
    *value -= MIN(*value, *seen);
    *seen += *value;
}

void keep_only_gains(struct stack_history *history, const struct analysis *analysis,
                     stacks_t *stacks) {
    const struct profile *profile = analysis->profile;
    bool was_reset = analysis->all.calls < history->calls || profile->wall_ns < history->to_ns;
    if (was_reset)
        stack_history_free(history);
    history->calls = analysis->all.calls;
    history->from_ns = history->to_ns;
    history->to_ns = profile->wall_ns;

    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint64_t *paths = zeroed(analysis->tree.nodes.count, sizeof *paths);
    for (uint32_t i = 1; i < analysis->tree.nodes.count; i++)
        paths[i] = hash_with_frame(paths[nodes[i].parent], analysis, frame_of(analysis, &nodes[i]));
    VEC_EACH (stack, *stacks) {
        uint64_t path = paths[stack->node];
        if (stack->deep_frame != NONE)
            path = hash_with_frame(path, analysis, stack->deep_frame);
        uint32_t pid = stack->process == NONE ? 0 : profile->processes.items[stack->process].pid;
        struct cost *seen =
            ROW_AT(map_at(&history->index, path, pid), history->seen, (struct cost){0});
        for (enum metric metric = 0; metric < METRICS; metric++)
            if (!metric_is_level(metric))
                take_gain(&stack->cost.self[metric], &seen->self[metric]);
    }
    free(paths);
}

void stack_history_free(struct stack_history *history) {
    map_free(&history->index);
    VEC_FREE(history->seen);
    *history = (struct stack_history){0};
}
