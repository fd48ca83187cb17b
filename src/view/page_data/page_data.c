#include "view/page_data/page_data.h"

#include "names/names.h"
#include "view/text/cells.h"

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

json_t *page_run(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    notes_t notes = export_notes(analysis);
    json_t *run = json_pack("{so ss sb so}", "command", page_text(profile->command), "clock",
                            profile_clock_names[profile->clock], "uncounted", profile->uncounted,
                            "notes", PAGE_LIST(note, notes, page_text(*note)));
    notes_free(&notes);
    json_set_number(run, "started_unix_ms", profile->started_unix_ns / 1000000);
    json_set_number(run, "wall_ns", profile->wall_ns);
    json_set_number(run, "all_ns", analysis->all.self_ns);
    json_set_number(run, "waiting_ns",
                    waiting_matters(analysis) ? analysis->all.self_ns - analysis->all.self_cpu_ns
                                              : 0);
    json_set_number(run, "calls", analysis->all.calls);
    json_set_number(run, "overhead_ns", analysis->overhead_ns);
    json_set_number(run, "samples", profile->samples);
    json_set_number(run, "probed", analysis->coverage.probed);
    json_set_number(run, "probeable", analysis->coverage.functions);
    return run;
}

static const char *remark_on(const struct function *function) {
    if (function->flags & FUNCTION_UNCOUNTED)
        return "it ran in a process with no probes, where its calls were not counted";
    if (function->flags & FUNCTION_FRAMELESS)
        return "counted only: its time is in its callers'";
    return function->flags & FUNCTION_INLINED ? "also inlined, where it is not counted" : "";
}

json_t *page_function(const struct analysis *analysis, uint32_t frame, bool demangled) {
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
        json_object_set_new(row, "source",
                            page_text_owned(source_label(function->file, function->line)));
    return row;
}

static struct cost listed_cost(const struct analysis *analysis, uint32_t frame) {
    bool listed = frame_function(analysis, frame) && analysis->functions[frame].listed;
    return listed ? analysis->functions[frame].cost : (struct cost){0};
}

static json_t *functions_of(const struct export *export) {
    json_t *rows = json_array();
    for (uint32_t frame = 0; frame < frame_count(export->analysis); frame++) {
        json_t *row = page_function(export->analysis, frame, export->demangled);
        struct cost cost = listed_cost(export->analysis, frame);
        json_set_number(row, "calls", cost.calls);
        json_set_number(row, "self_ns", cost.self_ns);
        json_set_number(row, "cpu_ns", cost.self_cpu_ns);
        json_set_number(row, "total_ns", cost.total_ns);
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *tree_of(const struct analysis *analysis) {
    const struct tree *tree = &analysis->tree;
    json_t *columns = json_object();
    json_object_set_new(columns, "parent",
                        PAGE_LIST(node, tree->nodes, json_integer((int32_t)node->parent)));
    json_object_set_new(columns, "callee",
                        PAGE_LIST(node, tree->nodes, json_integer(frame_of(analysis, node))));
    json_object_set_new(columns, "calls",
                        PAGE_LIST(node, tree->nodes, json_unsigned(node->cost.calls)));
    json_object_set_new(columns, "self_ns",
                        PAGE_LIST(node, tree->nodes, json_unsigned(node->cost.self_ns)));
    json_object_set_new(columns, "cpu_ns",
                        PAGE_LIST(node, tree->nodes, json_unsigned(node->cost.self_cpu_ns)));
    return columns;
}

static json_t *edges_of(const struct analysis *analysis) {
    json_t *edges = json_array();
    VEC_EACH (edge, analysis->edges)
        if (edge->caller != NONE)
            json_array_append_new(edges, json_pack("[oooo]", json_unsigned(edge->caller),
                                                   json_unsigned(edge->callee),
                                                   json_unsigned(edge->cost.calls),
                                                   json_unsigned(edge->cost.total_ns)));
    return edges;
}

json_t *page_data(const struct export *export) {
    const struct analysis *analysis = export->analysis;
    return json_pack("{so so so so so}", "run", page_run(analysis), "functions",
                     functions_of(export), "tree", tree_of(analysis), "edges", edges_of(analysis),
                     "meters", page_meters(export));
}
