#include "view/page_data/page_data.h"

#include "names/names.h"
#include "profile/groups.h"
#include "profile/labels.h"
#include "view/folded_names.h"
#include "view/text/cells.h"

#include <string.h>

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

// The least time on a CPU that the report shows without its mark of doubt.
static uint64_t least_sure_ns(const struct analysis *analysis) {
    struct report report = {.analysis = analysis};
    uint64_t low = 0, high = analysis->all.self_cpu_ns + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (*doubt_mark(&report, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

json_t *page_run(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    notes_t notes = export_notes(analysis);
    json_t *run =
        json_pack("{so ss sb so}", "command", page_text(profile->command), "clock",
                  profile_clock_names[profile->clock], "waiting_matters", waiting_matters(analysis),
                  "notes", PAGE_LIST(note, notes, page_text(*note)));
    notes_free(&notes);
    json_object_set_new(run, "filters", page_text_owned(filter_description(&analysis->filter)));
    json_set_number(run, "started_unix_ms", profile->started_unix_ns / 1000000);
    json_set_number(run, "wall_ns", profile->wall_ns);
    json_set_number(run, "least_sure_ns", least_sure_ns(analysis));
    json_set_number(run, "overhead_ns", analysis->overhead_ns);
    json_set_number(run, "samples", profile->samples);
    json_object_set_new(run, "leaves_only",
                        json_boolean(profile->uncounted && !profile->sample_sources));
    json_set_number(run, "covered_ns", analysis->coverage.counted_cpu_ns);
    json_set_number(run, "coverable_ns", analysis->coverage.cpu_ns);
    json_set_number(run, "probed", analysis->coverage.probed);
    json_set_number(run, "probeable", analysis->coverage.functions);
    return run;
}

static const char *remark_on(const struct function *function) {
    if (function->flags & FUNCTION_UNCOUNTED)
        return "it ran without probes, where its calls were not counted";
    if (function->flags & FUNCTION_FRAMELESS)
        return "counted only: its time is in its callers'";
    return function->flags & FUNCTION_INLINED ? "also inlined, where it is not counted" : "";
}

static json_t *aliases_of(const struct function *function, bool demangled) {
    json_t *names = json_array();
    char *symbols = text_of("%s", function->aliases), *rest = NULL;
    for (char *symbol = strtok_r(symbols, "\n", &rest); symbol;
         symbol = strtok_r(NULL, "\n", &rest))
        json_array_append_new(names, demangled ? page_text_owned(name_demangled(symbol))
                                               : page_text(symbol));
    free(symbols);
    return names;
}

json_t *page_function(const struct analysis *analysis, uint32_t frame, bool demangled) {
    const struct function *function = frame_function(analysis, frame);
    const char *name = frame_name(analysis, frame, demangled);
    const char *symbol = frame_name(analysis, frame, false);
    json_t *row = json_pack("{so so ss ss ss ss}", "name", page_text(name), "brief",
                            demangled ? page_text_owned(name_brief(symbol)) : page_text(name),
                            "module", "", "source", "", "remark", "", "calls_mark", "");
    if (strcmp(name, symbol) != 0)
        json_object_set_new(row, "symbol", page_text(symbol));
    if (!function)
        return row;
    const struct profile *profile = analysis->profile;
    const char *module = module_label(profile, function->module);
    json_object_set_new(row, "module", page_text(module));
    if (strcmp(module, module_name(profile, function->module)) != 0)
        json_object_set_new(row, "module_file", page_text(module_name(profile, function->module)));
    if (!function->symbol)
        json_object_set_new(row, "brief", page_text_owned(unnamed_label(profile, frame)));
    if (folded_names(profile, frame))
        json_object_set_new(row, "aliases", aliases_of(function, demangled));
    json_object_set_new(row, "source",
                        page_text_owned(source_label(function->file, function->line)));
    json_set_text(row, "remark", remark_on(function));
    if (function->flags & (FUNCTION_INLINED | FUNCTION_UNCOUNTED))
        json_set_text(row, "calls_mark", "≥");
    if (analysis->functions[frame].listed)
        json_object_set_new(row, "listed", json_true());
    if (function->flags & FUNCTION_FRAMELESS)
        json_object_set_new(row, "frameless", json_true());
    struct cost uncalled = {.uncounted = analysis->functions[frame].cost.uncounted};
    if (!cost_calls_known(analysis, &uncalled, frame))
        json_object_set_new(row, "uncounted", json_true());
    return row;
}

static json_t *functions_of(const struct export *export) {
    json_t *rows = json_array();
    for (uint32_t frame = 0; frame < frame_count(export->analysis); frame++)
        json_array_append_new(rows, page_function(export->analysis, frame, export->demangled));
    return rows;
}

static json_t *function_sums(const struct analysis *analysis, metric_set metrics) {
    json_t *sums = json_object();
    struct page_columns self = page_columns_at(sums, "self", metrics);
    struct page_columns total = page_columns_at(sums, "total", metrics);
    for (uint32_t frame = 0; frame < frame_count(analysis); frame++) {
        bool listed = frame_function(analysis, frame) && analysis->functions[frame].listed;
        struct cost cost = listed ? analysis->functions[frame].cost : (struct cost){0};
        page_columns_append(&self, cost.self);
        page_columns_append(&total, cost.total);
    }
    return sums;
}

static json_t *edge_sums(const struct analysis *analysis, metric_set metrics) {
    json_t *sums = json_object();
    json_t *callers = page_list_at(sums, "caller"), *callees = page_list_at(sums, "callee");
    struct page_columns self = page_columns_at(sums, "self", metrics & METRIC_BIT(METRIC_CALLS));
    struct page_columns total = page_columns_at(sums, "total", metrics & ~METRIC_BIT(METRIC_CALLS));
    VEC_EACH (edge, analysis->edges) {
        if (edge->caller == NONE)
            continue;
        page_append_index(callers, edge->caller);
        page_append_index(callees, edge->callee);
        page_columns_append(&self, edge->cost.self);
        page_columns_append(&total, edge->cost.total);
    }
    return sums;
}

static json_t *figures_of(const struct analysis *analysis, metric_set metrics) {
    json_t *all = json_object();
    page_set_figures(all, "", metrics, analysis->all.self);
    groups_t ranked = groups_of(analysis, BY_FUNCTION);
    groups_sort(&ranked, ORDER_SELF);
    json_t *order = PAGE_LIST(function, ranked, json_integer(function->row));
    VEC_FREE(ranked);
    return json_pack("{so so so so}", "all", all, "order", order, "functions",
                     function_sums(analysis, metrics), "edges", edge_sums(analysis, metrics));
}

static void add_thread_sums(json_t *page, const struct analysis *analysis, metric_set metrics) {
    size_t count = analysis->profile->threads.count;
    struct cost *costs = zeroed(count, sizeof *costs);
    groups_t groups = groups_of(analysis, BY_THREAD);
    VEC_EACH (group, groups)
        costs[group->row] = group->cost;
    struct page_columns columns = page_columns_at(page, "by_thread", metrics);
    for (size_t i = 0; i < count; i++)
        page_columns_append(&columns, costs[i].self);
    VEC_FREE(groups);
    free(costs);
}

static json_t *processes_of(const struct analysis *analysis) {
    json_t *rows = json_array();
    for (uint32_t i = 0; i < analysis->profile->processes.count; i++)
        json_array_append_new(
            rows, json_pack("{so so}", "name", page_text_owned(group_name(analysis, BY_PROCESS, i)),
                            "command", page_text(analysis->profile->processes.items[i].command)));
    return rows;
}

json_t *page_data(const struct export *export) {
    static const enum metric times[] = {METRIC_CPU, METRIC_WAITING, METRIC_TIME};
    const struct analysis *analysis = export->analysis;
    metric_set metrics = page_metrics_of(analysis);
    json_t *page =
        json_pack("{so so so so so so so so}", "run", page_run(analysis), "metrics",
                  page_metric_list(times, waiting_matters(analysis) ? COUNT_OF(times) : 1, metrics),
                  "functions", functions_of(export), "figures", figures_of(analysis, metrics),
                  "threads", page_threads(analysis->profile), "processes", processes_of(analysis),
                  "slowest", page_slowest(analysis), "meters", page_meters(export));
    json_object_set_new(page, "lines", page_lines(export));
    json_object_set_new(page, "heap", page_heap(analysis));
    json_object_set_new(page, "locks", page_locks(analysis));
    page_add_tree(page, analysis, metrics);
    add_thread_sums(page, analysis, metrics);
    return page;
}
