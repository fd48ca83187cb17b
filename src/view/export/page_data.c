#include "view/export/page_data.h"

#include "profile/names.h"
#include "view/text.h"

#include <sys/param.h>

json_t *page_text(const char *raw) {
    char *text = text_printable(raw ? raw : "");
    json_t *string = json_string(text);
    free(text);
    return string;
}

json_t *page_text_owned(char *raw) {
    json_t *string = page_text(raw);
    free(raw);
    return string;
}

json_t *page_number(uint64_t value) {
    return json_integer((json_int_t)MIN(value, INT64_MAX));
}

static json_t *run_of(const struct analysis *analysis) {
    static const char *const clocks[] = {"sample", "ticks", "cpu", "user"};
    const struct profile *profile = analysis->profile;
    uint64_t probed = 0, probeable = 0;
    VEC_EACH (module, profile->modules) {
        probed += module->probed;
        probeable += module->functions;
    }
    json_t *run =
        json_pack("{so ss sb sb so}", "command", page_text(profile->command), "clock",
                  clocks[profile->clock], "complete", profile->complete, "uncounted",
                  profile->uncounted, "notes", PAGE_LIST(note, profile->notes, page_text(*note)));
    json_object_set_new(run, "started_unix_ms", page_number(profile->started_unix_ns / 1000000));
    json_object_set_new(run, "wall_ns", page_number(profile->wall_ns));
    json_object_set_new(run, "all_ns", page_number(analysis->all.self_ns));
    json_object_set_new(run, "calls", page_number(analysis->all.calls));
    json_object_set_new(run, "overhead_ns", page_number(analysis->overhead_ns));
    json_object_set_new(run, "samples", page_number(profile->samples));
    json_object_set_new(run, "lost_events", page_number(profile->lost_events));
    json_object_set_new(run, "probed", page_number(probed));
    json_object_set_new(run, "probeable", page_number(probeable));
    return run;
}

static const char *remark_on(const struct function *function) {
    if (function->flags & FUNCTION_FRAMELESS)
        return "counted only: its time is in its callers'";
    if (function->flags & FUNCTION_ESTIMATED)
        return "too short to time on every call, so its time is an estimate";
    return function->flags & FUNCTION_INLINED ? "also inlined, where it is not counted" : "";
}

static json_t *function_of(const struct analysis *analysis, uint32_t frame, bool demangled) {
    const struct function *function = frame_function(analysis, frame);
    const char *name = frame_name(analysis, frame, demangled);
    json_t *row =
        json_pack("{so so ss ss ss}", "name", page_text(name), "label",
                  demangled ? page_text_owned(name_brief(frame_name(analysis, frame, false)))
                            : page_text(name),
                  "module", "", "source", "", "remark", function ? remark_on(function) : "");
    if (function)
        json_object_set_new(row, "module",
                            page_text(module_name(analysis->profile, function->module)));
    if (function && function->file)
        json_object_set_new(
            row, "source",
            page_text_owned(text_of("%s:%u", file_name(function->file), function->line)));
    return row;
}

static struct cost listed_cost(const struct analysis *analysis, uint32_t frame) {
    bool listed = frame_function(analysis, frame) && analysis->functions[frame].listed;
    return listed ? analysis->functions[frame].cost : (struct cost){0};
}

static json_t *functions_of(const struct export *export) {
    json_t *rows = json_array();
    for (uint32_t frame = 0; frame < frame_count(export->analysis); frame++) {
        json_t *row = function_of(export->analysis, frame, export->demangled);
        struct cost cost = listed_cost(export->analysis, frame);
        json_object_set_new(row, "calls", page_number(cost.calls));
        json_object_set_new(row, "self_ns", page_number(cost.self_ns));
        json_object_set_new(row, "total_ns", page_number(cost.total_ns));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *tree_of(const struct analysis *analysis, const struct tree *tree) {
    return json_pack("{so so so so so}", "parent",
                     PAGE_LIST(node, tree->nodes, json_integer((int32_t)node->parent)), "callee",
                     PAGE_LIST(node, tree->nodes, page_number(frame_of(analysis, node))), "calls",
                     PAGE_LIST(node, tree->nodes, page_number(node->cost.calls)), "self_ns",
                     PAGE_LIST(node, tree->nodes, page_number(node->cost.self_ns)), "cpu_ns",
                     PAGE_LIST(node, tree->nodes, page_number(node->cost.self_cpu_ns)));
}

static json_t *edges_of(const struct analysis *analysis) {
    json_t *edges = json_array();
    VEC_EACH (edge, analysis->edges)
        if (edge->caller != NONE)
            json_array_append_new(
                edges, json_pack("[oooo]", page_number(edge->caller), page_number(edge->callee),
                                 page_number(edge->cost.calls), page_number(edge->cost.total_ns)));
    return edges;
}

json_t *page_data(const struct export *export) {
    const struct analysis *analysis = export->analysis;
    return json_pack("{so so so so so}", "run", run_of(analysis), "functions", functions_of(export),
                     "tree", tree_of(analysis, &analysis->tree), "edges", edges_of(analysis),
                     "meters", page_meters(export));
}
