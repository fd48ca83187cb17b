#include "profile/tree.h"

_Static_assert(METRIC_TIME == 0 && METRIC_CPU == 1 && METRIC_CALLS == 2 && METRIC_SAMPLES == 3 &&
                   METRIC_WAITING == 4 && FIRST_SPARSE_METRIC == 5,
               "struct cost and struct short_cost name these columns");

struct child_slot {
    uint32_t node, hash; // node 0 is nobody's child
};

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

static void add_self_of(struct cost *sum, const struct short_cost *part) {
    sum->uncounted |= part->uncounted;
    sum->self_ns += part->self_ns;
    sum->self_cpu_ns += part->self_cpu_ns;
    sum->calls += part->calls;
    sum->samples += part->samples;
    sum->self[METRIC_WAITING] += part->self_ns - part->self_cpu_ns;
    for (size_t i = 0; part->sparse && i < SPARSE_METRICS; i++)
        sum->self[FIRST_SPARSE_METRIC + i] += part->sparse->self[i];
}

static void add_total_of(struct cost *sum, const struct short_cost *part) {
    sum->total_ns += part->total_ns;
    sum->total_cpu_ns += part->total_cpu_ns;
    sum->total[METRIC_CALLS] += part->total_calls;
    sum->total[METRIC_SAMPLES] += part->total_samples;
    sum->total[METRIC_WAITING] += part->total_ns - part->total_cpu_ns;
    for (size_t i = 0; part->sparse && i < SPARSE_METRICS; i++)
        sum->total[FIRST_SPARSE_METRIC + i] += part->sparse->total[i];
}

struct cost node_cost(const struct tree_node *node) {
    struct cost cost = {0};
    add_self_of(&cost, &node->cost);
    add_total_of(&cost, &node->cost);
    return cost;
}

static struct sparse_cost *sparse_of(struct tree *tree, struct short_cost *cost) {
    if (!cost->sparse) {
        cost->sparse = zeroed(1, sizeof *cost->sparse);
        cost->sparse->older = tree->newest_sparse;
        tree->newest_sparse = cost->sparse;
    }
    return cost->sparse;
}

void tree_add_cost(struct tree *tree, uint32_t node, const struct cost *cost) {
    struct short_cost *sum = &tree->nodes.items[node].cost;
    sum->uncounted |= cost->uncounted;
    sum->self_ns += cost->self_ns;
    sum->self_cpu_ns += cost->self_cpu_ns;
    sum->calls += cost->calls;
    sum->samples += cost->samples;
    sum->total_ns += cost->total_ns;
    sum->total_cpu_ns += cost->total_cpu_ns;
    sum->total_calls += cost->total[METRIC_CALLS];
    sum->total_samples += cost->total[METRIC_SAMPLES];
    const uint64_t *self = cost->self + FIRST_SPARSE_METRIC,
                   *total = cost->total + FIRST_SPARSE_METRIC;
    for (size_t i = 0; i < SPARSE_METRICS; i++) {
        if (!(self[i] | total[i]))
            continue;
        sparse_of(tree, sum)->self[i] += self[i];
        sum->sparse->total[i] += total[i];
    }
}

void tree_sum_totals(struct tree *tree) {
    struct tree_node *nodes = tree->nodes.items;
    for (size_t node = tree->nodes.count - 1; node > 0; node--) {
        struct short_cost *sum = &nodes[nodes[node].parent].cost, *part = &nodes[node].cost;
        sum->total_ns += part->total_ns;
        sum->total_cpu_ns += part->total_cpu_ns;
        sum->total_calls += part->total_calls;
        sum->total_samples += part->total_samples;
        for (size_t i = 0; part->sparse && i < SPARSE_METRICS; i++)
            sparse_of(tree, sum)->total[i] += part->sparse->total[i];
    }
}

struct tree tree_start(void) {
    struct tree tree = {0};
    VEC_PUSH(tree.nodes, (struct tree_node){.parent = NONE, .function = NONE});
    return tree;
}

static void grow_children(struct tree *tree) {
    struct child_slot *old = tree->children;
    size_t old_count = tree->child_slots;
    tree->child_slots = old_count ? 2 * old_count : 16;
    tree->children = zeroed_densely(tree->child_slots, sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        size_t at = old[i].hash;
        while (old[i].node && tree->children[at & (tree->child_slots - 1)].node)
            at++;
        if (old[i].node)
            tree->children[at & (tree->child_slots - 1)] = old[i];
    }
    free(old);
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    if (4 * tree->nodes.count > 3 * tree->child_slots)
        grow_children(tree);
    uint64_t mixed = ((uint64_t)parent << 32 | function) * golden;
    uint32_t hash = (uint32_t)((mixed ^ mixed >> 32) * golden >> 32);
    for (size_t at = hash;; at++) {
        struct child_slot *slot = &tree->children[at & (tree->child_slots - 1)];
        const struct tree_node *nodes = tree->nodes.items, *node = &nodes[slot->node];
        if (!slot->node) {
            const struct tree_node child = {
                .parent = parent, .function = function, .depth = nodes[parent].depth + 1};
            *slot = (struct child_slot){(uint32_t)VEC_PUSH(tree->nodes, child), hash};
            return slot->node;
        }
        if (slot->hash == hash && node->parent == parent && node->function == function)
            return slot->node;
    }
}

static void forget_children(struct tree *tree) {
    free(tree->children);
    tree->children = NULL;
    tree->child_slots = 0;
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
    forget_children(tree);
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
        const struct cost cost = node_cost(node);
        tree_add_cost(tree, nearest[i], &cost);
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
    add_self_of(sum, &tree->nodes.items[node].cost);
    if (node >= *covered) {
        add_total_of(sum, &tree->nodes.items[node].cost);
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
    forget_children(tree);
    for (struct sparse_cost *sparse; (sparse = tree->newest_sparse); free(sparse))
        tree->newest_sparse = sparse->older;
}
