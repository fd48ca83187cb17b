// The ranked tables: functions, modules, files, threads and processes, and callers and callees.
#include "names/names.h"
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

enum { NAME_COLUMN = 7, DETAIL_COLUMN };

static const char *function_mark(struct report *report, const struct group *group) {
    uint32_t flags = report->analysis->profile->functions.items[group->row].flags;
    if (flags & FUNCTION_FRAMELESS && !group->cost.self_ns) {
        report->marks |= MARK_FRAMELESS;
        return "^";
    }
    return doubt_mark(report, group->cost.self_cpu_ns);
}

static void add_function(struct report *report, struct table *table, const struct group *group) {
    const struct profile *profile = report->analysis->profile;
    const struct function *function = &profile->functions.items[group->row];
    const struct cost *cost = &group->cost;
    cells_share(table, function_mark(report, group), cost->self_cpu_ns,
                report->analysis->all.self_cpu_ns);
    cell_time(report, table, cost->self_cpu_ns);
    if (profile->uncounted)
        table_blank(table);
    else
        cell_time(report, table, cost->total_cpu_ns);
    cell_waiting(report, table, cost->self_ns - cost->self_cpu_ns);
    cell_calls(report, table, cost->calls, group->row);
    cell_per_call(table, cost->self_cpu_ns, cost->calls);
    cell_label(table, STYLE_PLAIN, function_label(report, group->row));
    bool worth_naming = function->symbol && profile->modules.count > 1;
    table_cell(table, STYLE_DIM, "%s", worth_naming ? module_name(profile, function->module) : "");
    cell_label(table, STYLE_DIM, source_label(function->file, function->line));
}

static const char *command_of(const struct profile *profile, enum grouping by, uint32_t row) {
    if (by == BY_THREAD && profile->processes.count > 1)
        return profile->processes.items[profile->threads.items[row].process].command;
    return by == BY_PROCESS ? profile->processes.items[row].command : NULL;
}

static void add_group(struct report *report, struct table *table, const struct group *group,
                      enum grouping by) {
    const struct cost *cost = &group->cost;
    const char *command = command_of(report->analysis->profile, by, group->row);
    cells_share(table, doubt_mark(report, cost->self_cpu_ns), cost->self_cpu_ns,
                report->analysis->all.self_cpu_ns);
    cell_time(report, table, cost->self_cpu_ns);
    if (by == BY_MODULE || by == BY_FILE)
        cell_time(report, table, cost->total_cpu_ns);
    else
        table_blank(table);
    cell_waiting(report, table, cost->self_ns - cost->self_cpu_ns);
    cell_calls(report, table, cost->calls, NONE);
    table_blank(table);
    cell_label(table, STYLE_PLAIN, group_name(report->analysis, by, group->row));
    table_cell(table, STYLE_DIM, "%s", command ? command : "");
    table_blank(table);
}

static void print_cost_heading(struct report *report, enum grouping by) {
    static const char *const plurals[] = {"Functions", "Modules", "Source files", "Threads",
                                          "Processes"};
    static const char *const orders[] = {"time on a CPU", "total time on a CPU", "calls",
                                         "time per call", "time spent waiting"};
    char *title = text_of("%s by %s", plurals[by], orders[report->options.order]);
    bool explain = by == BY_FUNCTION && !report->analysis->profile->uncounted;
    print_heading(
        &report->screen, title,
        explain ? "self is time in the function's own code; total adds everything it calls" : NULL);
    free(title);
}

static void print_outside(struct report *report) {
    const struct analysis *analysis = report->analysis;
    uint64_t outside = analysis->tree.nodes.items[0].cost.self_cpu_ns;
    if (outside > analysis->all.self_cpu_ns / 100)
        print_prose(&report->screen, STYLE_DIM, "",
                    "%s was outside every probed function, as in the loader",
                    share_text(outside, analysis->all.self_cpu_ns).text);
}

void print_costs(struct report *report, enum grouping by, size_t limit) {
    struct column columns[COUNT_OF(cost_columns)];
    memcpy(columns, cost_columns, sizeof columns);
    columns[NAME_COLUMN].title = grouping_names[by];
    if (by != BY_FUNCTION)
        columns[DETAIL_COLUMN].title = "command";

    groups_t groups = groups_of(report->analysis, by);
    groups_sort(&groups, report->options.order);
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

static bool edges_overlap(groups_t edges, const struct group *function) {
    uint64_t sum = 0;
    VEC_EACH (edge, edges)
        sum += edge->cost.total_cpu_ns;
    return sum > function->cost.total_cpu_ns;
}

static void print_edges(struct report *report, const struct group *function, bool callers) {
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
    groups_sort(&edges, order_of_paths(report));
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(edges.count, report->options.limit); i++) {
        const struct group *edge = &edges.items[i];
        const struct cost *cost = &edge->cost;
        cells_share(&table, doubt_mark(report, cost->total_cpu_ns), cost->total_cpu_ns,
                    function->cost.total_cpu_ns);
        cell_time(report, &table, cost->total_cpu_ns);
        cell_waiting(report, &table, cost->total_ns - cost->total_cpu_ns);
        cell_calls(report, &table, cost->calls, callers ? function->row : edge->row);
        cell_per_call(&table, cost->total_cpu_ns, cost->calls);
        cell_label(&table, STYLE_PLAIN,
                   edge->row == NONE ? text_of("[no recorded caller]")
                                     : function_label(report, edge->row));
    }
    if (!edges.count)
        print_prose(&report->screen, STYLE_PLAIN, "", "None was recorded.");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, edges.count, report->options.limit);
    if (edges_overlap(edges, function))
        print_prose(
            &report->screen, STYLE_DIM, "",
            "The shares overlap: through recursion, some of these calls lie inside others.");
    VEC_FREE(edges);
}

void print_neighbours(struct report *report, const char *pattern, bool callers) {
    groups_t functions = functions_named(report->analysis, pattern);
    for (size_t i = 0; i < rows_within(functions.count, report->options.limit); i++) {
        const struct group *function = &functions.items[i];
        char *name = function_label(report, function->row);
        char *title = text_of("%s of %s", callers ? "Callers" : "Callees", name);
        char *figures =
            text_of("%s; %s on a CPU in total, %s of it in its own code",
                    calls_are_known(report->analysis, function->cost.calls, function->row)
                        ? counted_text(function->cost.calls, "call", "calls").text
                        : "Calls not counted",
                    duration_text((double)function->cost.total_cpu_ns).text,
                    duration_text((double)function->cost.self_cpu_ns).text);
        print_heading(&report->screen, title, figures);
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
