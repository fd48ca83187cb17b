// The slowest calls, and what happened inside them.
#include "profile/call_trees.h"
#include "view/page_data/page_data.h"
#include "view/text/slow_calls.h"

enum {
    MOST_SLOW_CALLS = 1000,
    MOST_TREES = 100,
    LEAST_TIME_PERCENT = 1,         // of the call, for a path to be shown
    LEAST_EXTRA_CALLS_PERCENT = 10, // or this many calls beyond the typical
};

json_t *page_path(const struct analysis *analysis, uint32_t node) {
    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint32_t *steps = tree_path(&analysis->tree, node);
    json_t *path = json_array();
    for (size_t i = 0; i < nodes[node].depth; i++)
        page_append_index(path, frame_of(analysis, &nodes[steps[i]]));
    free(steps);
    return path;
}

static bool stands_out(const struct call_row *row, const struct call_row *top, uint64_t ns) {
    return 100 * row->own.total_ns >= LEAST_TIME_PERCENT * (double)ns ||
           100 * (row->own.calls_within - row->typical.calls_within) >=
               LEAST_EXTRA_CALLS_PERCENT * top->own.calls_within;
}

static json_t *inside_of(const struct analysis *analysis, const struct slow_call *call) {
    struct call_tree tree = call_tree_of(analysis, call);
    uint32_t *places = zeroed(tree.rows.count, sizeof *places);
    json_t *rows = json_array();
    for (size_t i = 0; i < tree.rows.count; i++) {
        const struct call_row *row = &tree.rows.items[i];
        uint32_t parent = i ? places[row->parent] : NONE;
        places[i] = NONE;
        if (i && (parent == NONE || !stands_out(row, tree.rows.items, call->ns)))
            continue;
        places[i] = (uint32_t)json_array_size(rows);
        uint32_t frame = frame_of(analysis, &analysis->tree.nodes.items[row->node]);
        json_t *path = json_pack("{si si sf sf}", "parent", (int)parent, "function", (int)frame,
                                 "ns", row->own.total_ns, "calls", row->own.calls);
        if (tree.typical_count)
            json_object_set_new(
                path, "typical",
                json_pack("{sf sf}", "ns", row->typical.total_ns, "calls", row->typical.calls));
        json_array_append_new(rows, path);
    }
    free(places);
    VEC_FREE(tree.rows);
    return rows;
}

static json_t *detail_of(const struct analysis *analysis, const struct slow_call *call,
                         bool with_tree) {
    const struct call_detail *detail = call_detail_of(analysis->profile, call);
    json_t *states =
        PAGE_LIST(state, detail->states,
                  json_pack("[so]", os_state_names[state->state], json_unsigned(state->ns)));
    json_t *arguments = PAGE_LIST(
        argument, detail->arguments,
        json_pack("[oo]", page_text(argument->name), page_text_owned(argument_text(argument))));
    return json_pack("{so so so so*}", "unix_ms", json_unsigned(detail->unix_ns / 1000000),
                     "states", states, "arguments", arguments, "inside",
                     with_tree ? inside_of(analysis, call) : NULL);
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
        if (call->unfinished)
            json_object_set_new(row, "unfinished", json_true());
        if (call->detail)
            json_object_set_new(row, "detail", detail_of(analysis, call, i < MOST_TREES));
        json_array_append_new(list, row);
    }
    VEC_FREE(calls);
    return list;
}
