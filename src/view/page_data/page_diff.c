// The page's data for two profiles. Its functions are the diff's changes, then [truncated], and its
// tree has every path of either profile.
#include "names/names.h"
#include "view/page_data/page_data.h"
#include "view/text/diff.h"

static const char *const prefixes[SIDES] = {"old_", ""};

// The time that the causes are of.
static enum metric time_of(const struct diff *diff) {
    return diff->metric == METRIC_CPU ? METRIC_CPU : METRIC_TIME;
}

static json_t *function_of(const struct diff *diff, const struct change *change) {
    enum side named = naming_side(change);
    const struct analysis *analysis = diff->analysis[named];
    json_t *row = page_function(analysis, change->function[named], true);
    const char *symbol = analysis->profile->functions.items[change->function[named]].symbol;
    if (symbol) { // it stands for all the copies that a compiler made
        char *plain = symbol_without_suffix(symbol);
        json_object_set_new(row, "name", page_text_owned(name_demangled(plain)));
        json_object_set_new(row, "brief", page_text_owned(name_brief(plain)));
        free(plain);
    }
    json_object_del(row, "uncounted");
    for (enum side side = OLD; side < SIDES; side++)
        if (change->function[side] != NONE &&
            !cost_calls_known(diff->analysis[side], &change->cost[side], change->function[side]))
            json_object_set_new(row, "uncounted", json_true());
    json_set_text(row, "why", cause_text(change->cause));
    json_object_set_new(row, "blamed", json_boolean(cause_is_real(change->cause)));
    return row;
}

static json_t *functions_of(const struct diff *diff) {
    json_t *rows = PAGE_LIST(change, diff->changes, function_of(diff, change));
    json_array_append_new(rows, page_function(diff->analysis[NEW], NONE, true));
    return rows;
}

static json_t *figures_of(const struct diff *diff, metric_set metrics) {
    json_t *all = json_object(), *self = json_object(), *order = json_array();
    for (int side = 0; side < SIDES; side++) {
        page_set_figures(all, prefixes[side], metrics, diff->analysis[side]->all.self);
        struct page_columns columns = page_columns_in(self, prefixes[side], metrics);
        VEC_EACH (change, diff->changes)
            page_columns_append(&columns, change->cost[side].self);
    }
    for (uint32_t i = 0; i < diff->changes.count; i++)
        page_append_index(order, i);
    return json_pack("{so so s{so}}", "all", all, "order", order, "functions", "self", self);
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

// One side's cost for each node of both; to be freed.
static struct cost *costs_by_place(const struct tree *tree, const uint32_t *places, size_t count) {
    struct cost *costs = zeroed(count, sizeof *costs);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct cost cost = node_cost(&tree->nodes.items[i]);
        cost_add_self(&costs[places[i]], &cost);
    }
    return costs;
}

// Each node's change in self time where the diff blames its function, or 0.
static json_t *blamed_changes(const struct diff *diff, const struct tree *both,
                              struct cost *const costs[SIDES]) {
    enum metric time = time_of(diff);
    json_t *list = json_array();
    for (size_t i = 0; i < both->nodes.count; i++) {
        uint32_t row = both->nodes.items[i].function;
        bool blamed = row < diff->changes.count && cause_is_real(diff->changes.items[row].cause);
        json_int_t change = (json_int_t)(costs[NEW][i].self[time] - costs[OLD][i].self[time]);
        json_array_append_new(list, json_integer(blamed ? change : 0));
    }
    return list;
}

static json_t *tree_of(const struct diff *diff, metric_set metrics) {
    struct tree both = tree_start();
    uint32_t *places[SIDES];
    for (int side = 0; side < SIDES; side++)
        places[side] = add_paths(&both, diff, side);
    json_t *own = json_object();
    struct cost *costs[SIDES];
    for (int side = 0; side < SIDES; side++) {
        costs[side] = costs_by_place(&diff->analysis[side]->tree, places[side], both.nodes.count);
        struct page_columns columns = page_columns_in(own, prefixes[side], metrics);
        for (size_t i = 0; i < both.nodes.count; i++)
            page_columns_append(&columns, costs[side][i].self);
    }
    json_object_set_new(own, "blamed", blamed_changes(diff, &both, costs));
    json_t *parents = PAGE_LIST(node, both.nodes, json_integer((int32_t)node->parent));
    json_t *callees = PAGE_LIST(node, both.nodes, json_integer((int32_t)node->function));
    for (int side = 0; side < SIDES; side++) {
        free(places[side]);
        free(costs[side]);
    }
    tree_free(&both);
    return json_pack("{so so so}", "parent", parents, "callee", callees, "own", own);
}

json_t *page_diff(const struct diff *diff) {
    metric_set metrics =
        page_metrics_of(diff->analysis[OLD]) & page_metrics_of(diff->analysis[NEW]);
    enum metric time = time_of(diff);
    notes_t notes = diff_notes(diff);
    json_t *page = json_pack("{so so so so so so so}", "run", page_run(diff->analysis[NEW]), "old",
                             page_run(diff->analysis[OLD]), "diff_notes",
                             PAGE_LIST(note, notes, page_text(*note)), "metrics",
                             page_metric_list(&time, 1, metrics), "functions", functions_of(diff),
                             "figures", figures_of(diff, metrics), "tree",
                             tree_of(diff, (metrics & ~TIME_METRICS) | METRIC_BIT(time)));
    notes_free(&notes);
    return page;
}
