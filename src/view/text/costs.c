// The ranked tables: functions, modules, files, threads and processes, and callers and callees.
#include "names/names.h"
#include "profile/labels.h"
#include "view/folded_names.h"
#include "view/text/cells.h"

#include <string.h>

static const struct column cost_columns[] = {
    {.title = "share"},
    {"", .left = true, .optional = 4},
    {.title = "self"},
    {"total", .optional = 1},
    {"waiting", .optional = 2},
    {.title = "calls"},
    {"self/call", .optional = 3},
    {"", .left = true, .shrinks = true},
    {"module", .left = true, .shrinks = true, .optional = 5},
    {"source", .left = true, .shrinks = true, .optional = 6},
};

enum { PER_CALL_COLUMN = 6, NAME_COLUMN, DETAIL_COLUMN };

// An older recording without probes has no stacks, and so no totals.
static bool has_only_leaves(const struct profile *profile) {
    return profile->uncounted && !profile->sample_sources;
}

static const char *function_mark(struct report *report, const struct group *group) {
    enum metric metric = report_metric(report);
    uint32_t flags = report->analysis->profile->functions.items[group->row].flags;
    if (flags & FUNCTION_FRAMELESS && !group->cost.self_ns) {
        report->marks |= MARK_FRAMELESS;
        return "^";
    }
    return figure_mark(report, group->cost.self[metric]);
}

static void add_function(struct report *report, struct table *table, const struct group *group) {
    enum metric metric = report_metric(report);
    const struct profile *profile = report->analysis->profile;
    const struct function *function = &profile->functions.items[group->row];
    const struct cost *cost = &group->cost;
    cells_share(table, function_mark(report, group), cost->self[metric],
                report->analysis->all.self[metric]);
    cell_figure(report, table, cost->self[metric]);
    if (has_only_leaves(profile))
        table_blank(table);
    else
        cell_figure(report, table, cost->total[metric]);
    cell_waiting(report, table, cost->self_ns - cost->self_cpu_ns);
    cell_cost_calls(report, table, cost, group->row);
    // The time of its inlined copies, or of calls without probes, is not that of the counted calls.
    bool some_uncounted =
        cost->uncounted && function->flags & (FUNCTION_INLINED | FUNCTION_UNCOUNTED);
    cell_figure_per_call(report, table, cost->self[metric], some_uncounted ? 0 : cost->calls);
    cell_label(table, STYLE_PLAIN, marked_function_label(report, group->row));
    bool worth_naming = function->symbol && profile->modules.count > 1;
    table_cell(table, STYLE_DIM, "%s", worth_naming ? module_label(profile, function->module) : "");
    cell_label(table, STYLE_DIM, source_label(function->file, function->line));
}

static const char *command_of(const struct profile *profile, enum grouping by, uint32_t row) {
    if (by != BY_PROCESS && (by != BY_THREAD || profile->processes.count < 2))
        return NULL;
    const struct process *process =
        &profile->processes.items[by == BY_THREAD ? profile->threads.items[row].process : row];
    return process->title ? process->title : process->command;
}

static void add_group(struct report *report, struct table *table, const struct group *group,
                      enum grouping by) {
    enum metric metric = report_metric(report);
    const struct cost *cost = &group->cost;
    const char *command = command_of(report->analysis->profile, by, group->row);
    cells_share(table, figure_mark(report, cost->self[metric]), cost->self[metric],
                report->analysis->all.self[metric]);
    cell_figure(report, table, cost->self[metric]);
    if (by == BY_MODULE || by == BY_FILE)
        cell_figure(report, table, cost->total[metric]);
    else
        table_blank(table);
    cell_waiting(report, table, cost->self_ns - cost->self_cpu_ns);
    cell_cost_calls(report, table, cost, NONE);
    uint64_t resident =
        by == BY_PROCESS
            ? report->analysis->profile->processes.items[group->row].peak_resident_bytes
            : 0;
    table_cell(table, STYLE_PLAIN, "%s", resident ? bytes_text(resident).text : "");
    cell_label(table, STYLE_PLAIN, group_name(report->analysis, by, group->row));
    table_command(table, STYLE_DIM, command ? command : "");
    table_blank(table);
}

static void print_cost_heading(struct report *report, enum grouping by) {
    static const char *const plurals[] = {"Functions", "Modules", "Source files", "Threads",
                                          "Processes"};
    enum metric shown = report_metric(report);
    enum order order = report->options.order;
    bool of_metric = order != ORDER_CALLS && order != ORDER_WAITING;
    const char *figure = order == ORDER_PER_CALL && shown == METRIC_CPU
                             ? "time"
                             : metric_descriptions[of_metric              ? shown
                                                   : order == ORDER_CALLS ? METRIC_CALLS
                                                                          : METRIC_WAITING]
                                   .title;
    char *title = text_of("%s by %s%s%s", plurals[by], order == ORDER_TOTAL ? "total " : "", figure,
                          order == ORDER_PER_CALL ? " per call" : "");
    char *explanation =
        text_of("self is %s in the function's own code; total adds everything it calls",
                shown == METRIC_CPU ? "time" : metric_descriptions[shown].title);
    bool explain = by == BY_FUNCTION && !has_only_leaves(report->analysis->profile);
    print_heading(&report->screen, title, explain ? explanation : NULL);
    free(explanation);
    free(title);
}

static void print_outside(struct report *report) {
    enum metric metric = report_metric(report);
    const struct analysis *analysis = report->analysis;
    uint64_t outside = node_cost(analysis->tree.nodes.items).self[metric];
    if (outside > analysis->all.self[metric] / 100)
        print_prose(&report->screen, STYLE_DIM, "", "%s was %s",
                    share_text(outside, analysis->all.self[metric]).text,
                    analysis->filter.hidden.count ? "outside every function that is shown"
                    : has_real_stacks(analysis->profile)
                        ? "outside every known function"
                        : "outside every probed function, as in the loader");
}

void print_costs(struct report *report, enum grouping by, size_t limit) {
    enum metric metric = report_metric(report);
    struct column columns[COUNT_OF(cost_columns)];
    memcpy(columns, cost_columns, sizeof columns);
    columns[NAME_COLUMN].title = grouping_names[by];
    if (by != BY_FUNCTION) {
        columns[PER_CALL_COLUMN].title = "resident";
        columns[DETAIL_COLUMN].title = "command";
    }

    groups_t groups = groups_of(report->analysis, by);
    groups_sort_by(&groups, report->options.order, metric);
    struct table table = TABLE_OF(columns);
    for (size_t i = 0, rows = rows_within(groups.count, limit); i < rows; i++) {
        const struct group *group = &groups.items[report->options.ascending ? rows - 1 - i : i];
        if (by == BY_FUNCTION)
            add_function(report, &table, group);
        else
            add_group(report, &table, group, by);
    }
    if (groups.count)
        print_cost_heading(report, by);
    else
        print_heading(&report->screen, "No function was recorded", NULL);
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, groups.count, limit);
    if (by == BY_FUNCTION && groups.count)
        print_outside(report);
    VEC_FREE(groups);
}

static bool edges_overlap(groups_t edges, const struct group *function, enum metric metric) {
    uint64_t sum = 0;
    VEC_EACH (edge, edges)
        sum += edge->cost.total[metric];
    return sum > function->cost.total[metric];
}

static void print_edges(struct report *report, const struct group *function, bool callers) {
    enum metric metric = report_metric(report);
    const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 3},
        {.title = "total"},
        {"waiting", .optional = 1},
        {.title = "calls"},
        {"total/call", .optional = 2},
        {callers ? "caller" : "callee", .left = true, .shrinks = true},
    };
    groups_t edges = (callers ? callers_of : callees_of)(report->analysis, function->row);
    groups_sort_by(&edges, order_of_paths(report), metric);
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(edges.count, report->options.limit); i++) {
        const struct group *edge = &edges.items[i];
        const struct cost *cost = &edge->cost;
        cells_share(&table, figure_mark(report, cost->total[metric]), cost->total[metric],
                    function->cost.total[metric]);
        cell_figure(report, &table, cost->total[metric]);
        cell_waiting(report, &table, cost->total_ns - cost->total_cpu_ns);
        cell_cost_calls(report, &table, cost, callers ? function->row : edge->row);
        cell_figure_per_call(report, &table, cost->total[metric],
                             cost->uncounted || report->analysis->filter.inlined ? 0 : cost->calls);
        cell_label(&table, STYLE_PLAIN,
                   edge->row == NONE ? text_of("[no recorded caller]")
                                     : function_label(report, edge->row));
    }
    if (!edges.count)
        print_prose(&report->screen, STYLE_PLAIN, "", "None was recorded.");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, edges.count, report->options.limit);
    if (edges_overlap(edges, function, metric))
        print_prose(
            &report->screen, STYLE_DIM, "",
            "The shares overlap: through recursion, some of these calls lie inside others.");
    VEC_FREE(edges);
}

static void print_aliases(struct report *report, uint32_t function) {
    const char *rest = folded_names(report->analysis->profile, function);
    for (char *symbol; (symbol = next_alias(&rest)); free(symbol)) {
        char *name = (report->options.full_names ? name_demangled : name_brief)(symbol);
        print_prose(&report->screen, STYLE_DIM, "also ", "%s, which shares its code", name);
        free(name);
    }
}

void print_neighbours(struct report *report, const char *pattern, bool callers) {
    enum metric metric = report_metric(report);
    groups_t functions = functions_named(report->analysis, pattern);
    for (size_t i = 0; i < rows_within(functions.count, report->options.limit); i++) {
        const struct group *function = &functions.items[i];
        char *name = function_label(report, function->row);
        char *title = text_of("%s of %s", callers ? "Callers" : "Callees", name);
        char *figures = text_of("%s; %s %s in total, %s of it in its own code",
                                cost_calls_known(report->analysis, &function->cost, function->row)
                                    ? counted_text(function->cost.calls, "call", "calls").text
                                    : "Calls not counted",
                                metric_text(metric, function->cost.total[metric]).text,
                                metric == METRIC_CPU ? "on a CPU" : metric_names[metric],
                                metric_text(metric, function->cost.self[metric]).text);
        print_heading(&report->screen, title, figures);
        print_aliases(report, function->row);
        print_edges(report, function, callers);
        free(figures);
        free(title);
        free(name);
    }
    if (!functions.count)
        print_heading(&report->screen, "No call of that function was recorded here", NULL);
    print_rows_left(&report->screen, functions.count, report->options.limit);
    VEC_FREE(functions);
}
