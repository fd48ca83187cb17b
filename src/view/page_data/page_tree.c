// The call tree, and its figures by thread and by time, from which the page sums a narrower view.
#include "view/page_data/page_data.h"

#include <sys/param.h>

// What each node's total holds besides itself and its children, or NULL where there is none. That
// is the cost of the modules that a filter leaves out.
static json_t *costs_elsewhere(const struct tree *tree, metric_set metrics) {
    json_t *object = json_object();
    struct page_columns columns = page_columns_in(object, "", metrics & ~METRIC_BIT(METRIC_CALLS));
    bool any = false;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct cost cost = node_cost(&tree->nodes.items[i]);
        struct cost children = {0};
        TREE_CHILDREN (child, tree, i) {
            const struct cost below = node_cost(&tree->nodes.items[child]);
            cost_add_total(&children, &below);
        }
        uint64_t rest[METRICS];
        for (enum metric metric = 0; metric < METRICS; metric++) {
            uint64_t total = cost.total[metric];
            rest[metric] = total - MIN(total, cost.self[metric] + children.total[metric]);
            any |= rest[metric] && columns.lists[metric];
        }
        page_columns_append(&columns, rest);
    }
    if (any)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *tree_of(const struct analysis *analysis, metric_set metrics) {
    const struct tree *tree = &analysis->tree;
    json_t *object = json_object();
    json_t *parents = page_list_at(object, "parent"), *callees = page_list_at(object, "callee");
    json_t *stand_ins = page_list_at(object, "stand_ins");
    json_t *remarks = page_list_at(object, "remarks");
    struct page_columns own = page_columns_at(object, "own", metrics);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        page_append_index(parents, node->parent);
        page_append_index(callees, frame_of(analysis, node));
        const struct cost cost = node_cost(node);
        page_columns_append(&own, cost.self);
        if (!node->recorded)
            page_append_index(stand_ins, i);
        if (node->flags & (NODE_CALLERS_UNKNOWN | NODE_CUT))
            json_array_append_new(
                remarks,
                json_pack("[is]", (int)i, node->flags & NODE_CUT ? "cut" : "callers unknown"));
    }
    return object;
}

static json_t *parts_of(const struct analysis *analysis, metric_set metrics) {
    json_t *object = json_object();
    json_t *nodes = page_list_at(object, "node"), *threads = page_list_at(object, "thread");
    struct page_columns own = page_columns_at(object, "own", metrics);
    for (size_t i = 0; i < analysis->profile->nodes.count; i++) {
        const struct part *part = &analysis->parts[i];
        const struct cost cost = part_cost(part);
        if (part->node == NONE || figures_are_zero(cost.self))
            continue;
        page_append_index(nodes, part->node);
        page_append_index(threads, part->thread);
        page_columns_append(&own, cost.self);
    }
    return object;
}

// NULL where there are none.
static json_t *slices_of(const struct analysis *analysis) {
    json_t *object = json_object();
    json_t *nodes = page_list_at(object, "node"), *threads = page_list_at(object, "thread");
    json_t *parts = page_list_at(object, "part"), *buckets = page_list_at(object, "bucket");
    json_t *starts = page_list_at(object, "start_ns"), *ends = page_list_at(object, "end_ns");
    struct page_columns own = page_columns_at(object, "own", TIME_METRICS);
    struct map index = {0};
    VEC_EACH (slice, analysis->profile->slices) {
        const struct part *part = &analysis->parts[slice->node];
        if (part->node == NONE)
            continue;
        uint32_t *bucket = map_at(&index, slice->start_ns, slice->end_ns);
        if (*bucket == NONE) {
            *bucket = (uint32_t)json_array_size(starts);
            json_array_append_new(starts, json_unsigned(slice->start_ns));
            json_array_append_new(ends, json_unsigned(slice->end_ns));
        }
        page_append_index(parts, slice->node);
        page_append_index(buckets, *bucket);
        page_append_index(nodes, part->node);
        page_append_index(threads, part->thread);
        page_columns_append(&own, (uint64_t[METRICS]){
                                      [METRIC_TIME] = slice->cpu_ns + slice->waiting_ns,
                                      [METRIC_CPU] = slice->cpu_ns,
                                      [METRIC_WAITING] = slice->waiting_ns,
                                  });
    }
    map_free(&index);
    if (json_array_size(nodes))
        return object;
    json_decref(object);
    return NULL;
}

void page_add_tree(json_t *page, const struct analysis *analysis, metric_set metrics) {
    json_t *tree = tree_of(analysis, metrics);
    json_object_set_new(page, "tree", tree);
    json_t *elsewhere = costs_elsewhere(&analysis->tree, metrics);
    if (elsewhere) {
        // It is not known by thread or by time, so totals could not be narrowed.
        json_object_set_new(tree, "elsewhere", elsewhere);
        return;
    }
    if (analysis->profile->threads.count > 1)
        json_object_set_new(page, "parts", parts_of(analysis, metrics));
    json_t *slices = slices_of(analysis);
    if (slices)
        json_object_set_new(page, "slices", slices);
}
