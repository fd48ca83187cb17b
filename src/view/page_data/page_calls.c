// The slowest calls.
#include "profile/groups.h"
#include "view/page_data/page_data.h"

enum { MOST_SLOW_CALLS = 1000 };

json_t *page_path(const struct analysis *analysis, uint32_t node) {
    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint32_t *steps = tree_path(&analysis->tree, node);
    json_t *path = json_array();
    for (size_t i = 0; i < nodes[node].depth; i++)
        page_append_index(path, frame_of(analysis, &nodes[steps[i]]));
    free(steps);
    return path;
}

json_t *page_slowest(const struct analysis *analysis) {
    slow_calls_t calls = slow_calls_of(analysis);
    json_t *list = json_array();
    for (size_t i = 0; i < rows_within(calls.count, MOST_SLOW_CALLS); i++) {
        const struct slow_call *call = &calls.items[i];
        json_t *row = json_pack("{so si}", "path", page_path(analysis, call->node), "thread",
                                (int)call->thread);
        json_set_number(row, "start_ns", call->start_ns);
        json_set_number(row, "ns", call->ns);
        json_array_append_new(list, row);
    }
    VEC_FREE(calls);
    return list;
}
