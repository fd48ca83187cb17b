#include "profile/tree.h"

_Static_assert(METRIC_TIME == 0 && METRIC_CPU == 1 && METRIC_CALLS == 2 && METRIC_SAMPLES == 3,
               "struct cost names these columns");

bool figures_are_zero(const uint64_t figures[METRICS]) {
    for (size_t metric = 0; metric < METRICS; metric++)
        if (figures[metric] && metric != METRIC_SAMPLES)
            return false;
    return true;
}

void cost_add_self(struct cost *sum, const struct cost *part) {
    sum->uncounted |= part->uncounted;
    for (size_t metric = 0; metric < METRICS; metric++)
        sum->self[metric] += part->self[metric];
}

void cost_add_total(struct cost *sum, const struct cost *part) {
    for (size_t metric = 0; metric < METRICS; metric++)
        sum->total[metric] += part->total[metric];
}

struct tree tree_start(void) {
    struct tree tree = {0};
    VEC_PUSH(tree.nodes, (struct tree_node){.parent = NONE, .function = NONE});
    return tree;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function) {
    uint32_t *child = map_at(&tree->children, parent, function);
    if (*child == NONE) {
        uint32_t depth = tree->nodes.items[parent].depth + 1;
        *child = (uint32_t)VEC_PUSH(
            tree->nodes,
            (struct tree_node){.parent = parent, .function = function, .depth = depth});
    }
    return *child;
}

// In place, since a node with all its columns is large.
static void move_nodes(struct tree_node *nodes, const uint32_t *place, size_t count) {
    uint32_t *source = zeroed(count, sizeof *source);
    for (uint32_t i = 0; i < count; i++)
        source[place[i]] = i;
    for (uint32_t start = 0; start < count; start++) {
        if (source[start] == start)
            continue;
        struct tree_node displaced = nodes[start];
        for (uint32_t at = start, from; source[at] != at; at = from) {
            from = source[at];
            nodes[at] = from == start ? displaced : nodes[from];
            source[at] = at;
        }
    }
    free(source);
}

uint32_t *tree_finish(struct tree *tree) {
    map_free(&tree->children);
    size_t count = tree->nodes.count;
    struct tree_node *nodes = tree->nodes.items;
    uint32_t *descendants = zeroed(count, sizeof *descendants);
    for (size_t i = count - 1; i > 0; i--)
        descendants[nodes[i].parent] += descendants[i] + 1;

    // A node's `end` moves on as its children are placed.
    uint32_t *place = zeroed(count, sizeof *place);
    nodes[0].end = 1;
    for (size_t i = 1; i < count; i++) {
        struct tree_node *node = &nodes[i];
        place[i] = nodes[node->parent].end;
        nodes[node->parent].end += descendants[i] + 1;
        node->parent = place[node->parent];
        node->end = place[i] + 1;
    }
    free(descendants);
    move_nodes(nodes, place, count);
    return place;
}

uint32_t *tree_keep(struct tree *tree, const bool *kept) {
    struct tree whole = *tree;
    *tree = tree_start();
    uint32_t *nearest = zeroed(whole.nodes.count, sizeof *nearest);
    for (size_t i = 1; i < whole.nodes.count; i++) {
        const struct tree_node *node = &whole.nodes.items[i];
        nearest[i] = nearest[node->parent];
        if (!kept[i])
            continue;
        nearest[i] = tree_child(tree, nearest[i], node->function);
        struct tree_node *sum = &tree->nodes.items[nearest[i]];
        cost_add_self(&sum->cost, &node->cost);
        cost_add_total(&sum->cost, &node->cost);
        sum->flags |= node->flags;
        sum->recorded |= node->recorded;
    }
    uint32_t *place = tree_finish(tree);
    for (size_t i = 0; i < whole.nodes.count; i++)
        nearest[i] = i && kept[i] ? place[nearest[i]] : NONE;
    free(place);
    tree_free(&whole);
    return nearest;
}

void tree_add_once(struct cost *sum, const struct tree *tree, uint32_t node, uint32_t *covered) {
    cost_add_self(sum, &tree->nodes.items[node].cost);
    if (node >= *covered) {
        cost_add_total(sum, &tree->nodes.items[node].cost);
        *covered = tree->nodes.items[node].end;
    }
}

uint32_t *tree_path(const struct tree *tree, uint32_t node) {
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *path = zeroed(nodes[node].depth, sizeof *path);
    for (; node; node = nodes[node].parent)
        path[nodes[node].depth - 1] = node;
    return path;
}

void tree_free(struct tree *tree) {
    VEC_FREE(tree->nodes);
    map_free(&tree->children);
}
