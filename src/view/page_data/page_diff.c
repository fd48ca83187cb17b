// The page's data for two profiles. Its functions are the diff's changes, then [truncated], and its
// tree has every path of either profile.
#include "view/page_data/page_data.h"

static const char *const calls_key[SIDES] = {"old_calls", "calls"};
static const char *const self_key[SIDES] = {"old_self_ns", "self_ns"};

static json_t *functions_of(const struct diff *diff) {
    json_t *rows = json_array();
    VEC_EACH (change, diff->changes) {
        enum side named = naming_side(change);
        json_t *row = page_function(diff->analysis[named], change->function[named], true);
        for (int side = 0; side < SIDES; side++) {
            json_set_number(row, calls_key[side], change->cost[side].calls);
            json_set_number(row, self_key[side], change->cost[side].self_ns);
        }
        json_array_append_new(rows, row);
    }
    json_array_append_new(rows, page_function(diff->analysis[NEW], NONE, true));
    return rows;
}

// Adds one side's paths, and returns where each of its nodes went; to be freed.
static uint32_t *add_paths(struct tree *both, const struct diff *diff, int side) {
    const struct tree *tree = &diff->analysis[side]->tree;
    uint32_t *places = zeroed(tree->nodes.count, sizeof *places);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        uint32_t row = node->function == NONE ? (uint32_t)diff->changes.count
                                              : diff->change_of[side][node->function];
        places[i] =
            row == NONE ? places[node->parent] : tree_child(both, places[node->parent], row);
    }
    return places;
}

static void add_costs(json_t *columns, const struct tree *tree, const uint32_t *places,
                      size_t count, int side) {
    VEC(struct cost) costs = {zeroed(count, sizeof(struct cost)), count, count};
    for (size_t i = 0; i < tree->nodes.count; i++)
        cost_add_self(&costs.items[places[i]], &tree->nodes.items[i].cost);
    json_object_set_new(columns, calls_key[side],
                        PAGE_LIST(cost, costs, json_unsigned(cost->calls)));
    json_object_set_new(columns, self_key[side],
                        PAGE_LIST(cost, costs, json_unsigned(cost->self_ns)));
    VEC_FREE(costs);
}

static json_t *tree_of(const struct diff *diff) {
    struct tree both = tree_start();
    uint32_t *places[SIDES];
    for (int side = 0; side < SIDES; side++)
        places[side] = add_paths(&both, diff, side);
    json_t *columns = json_object();
    json_object_set_new(columns, "parent",
                        PAGE_LIST(node, both.nodes, json_integer((int32_t)node->parent)));
    json_object_set_new(columns, "callee",
                        PAGE_LIST(node, both.nodes, json_integer((int32_t)node->function)));
    for (int side = 0; side < SIDES; side++) {
        add_costs(columns, &diff->analysis[side]->tree, places[side], both.nodes.count, side);
        free(places[side]);
    }
    tree_free(&both);
    return columns;
}

json_t *page_diff(const struct diff *diff) {
    return json_pack("{so so so so s[]}", "run", page_run(diff->analysis[NEW]), "old",
                     page_run(diff->analysis[OLD]), "functions", functions_of(diff), "tree",
                     tree_of(diff), "edges");
}
