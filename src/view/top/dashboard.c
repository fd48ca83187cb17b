#include "view/top/dashboard.h"

#include "base/arithmetic.h"
#include "profile/labels.h"
#include "view/heap/heap.h"
#include "view/text/cells.h"

#include <string.h>
#include <sys/param.h>

enum { LINES_ABOVE_FUNCTIONS = 4, SIDE_ROWS = 4 };

static uint64_t per_second(const struct dashboard *dashboard, uint64_t count) {
    return scale(count, 1000000000, dashboard->interval_ns);
}

static void print_header(struct dashboard *dashboard) {
    struct screen *screen = &dashboard->report.screen;
    const struct analysis *analysis = dashboard->report.analysis;
    const struct profile *profile = analysis->profile;
    char *title = text_of("%s%s%s, %s", dashboard->status, *dashboard->status ? ": " : "",
                          profile->command ? profile->command : "?",
                          duration_text((double)profile->wall_ns).text);
    print_heading(screen, title, NULL);
    char *calls =
        text_of(", %s calls/s", count_text(per_second(dashboard, analysis->all.calls)).text);
    char *line = text_of(
        "last %s: %.0f%% CPU%s; by %s%s%s", duration_text((double)dashboard->interval_ns).text,
        (double)per_second(dashboard, analysis->all.self_cpu_ns) / 1e7,
        profile->uncounted ? "" : calls, order_names[dashboard->report.options.order],
        *dashboard->filter ? "; filter: " : "", dashboard->filter);
    char *fitted = text_fitted(line, screen->width);
    fprintf(screen->out, "%s\n", fitted);
    free(fitted);
    free(line);
    free(calls);
    free(title);
}

static groups_t ranked_functions(struct dashboard *dashboard) {
    const struct analysis *analysis = dashboard->report.analysis;
    groups_t functions = groups_of(analysis, BY_FUNCTION);
    size_t kept = 0;
    VEC_EACH (function, functions)
        if (strcasestr(analysis->functions[function->row].name, dashboard->filter))
            functions.items[kept++] = *function;
    functions.count = kept;
    groups_sort(&functions, dashboard->report.options.order);
    dashboard->selected = MIN(dashboard->selected, kept ? kept - 1 : 0);
    return functions;
}

const char *selected_symbol(struct dashboard *dashboard) {
    groups_t functions = ranked_functions(dashboard);
    const struct function_figures *figures = dashboard->report.analysis->functions;
    const char *symbol =
        functions.count ? figures[functions.items[dashboard->selected].row].symbol : NULL;
    VEC_FREE(functions);
    return symbol;
}

static void add_function(struct dashboard *dashboard, struct table *table,
                         const struct group *group) {
    struct report *report = &dashboard->report;
    const struct profile *profile = report->analysis->profile;
    const struct cost *cost = &group->cost, *all = &report->analysis->all;
    cells_share(table, "", cost->self_cpu_ns, all->self_cpu_ns);
    table_word(table, share_text(cost->total_cpu_ns, all->self_cpu_ns));
    cell_waiting(report, table, cost->self_ns - cost->self_cpu_ns);
    cell_calls(report, table, per_second(dashboard, cost->calls), NONE);
    cell_calls(report, table, dashboard->calls_so_far[group->row], NONE);
    cell_per_call(table, cost->self_cpu_ns, cost->calls);
    cell_label(table, STYLE_PLAIN, function_label(report, group->row));
    table_cell(table, STYLE_DIM, "%s",
               module_label(profile, profile->functions.items[group->row].module));
}

static void print_functions(struct dashboard *dashboard, size_t rows) {
    static const struct column columns[] = {
        {.title = "self"},
        {"", .left = true, .optional = 4},
        {.title = "total"},
        {"waiting", .optional = 2},
        {.title = "calls/s"},
        {"all calls", .optional = 1},
        {"self/call", .optional = 3},
        {"function", .left = true, .shrinks = true},
        {"module", .left = true, .shrinks = true, .optional = 5},
    };
    struct screen *screen = &dashboard->report.screen;
    groups_t functions = ranked_functions(dashboard);
    rows = rows_within(functions.count, rows);
    size_t first = dashboard->selected < rows || !rows ? 0 : dashboard->selected + 1 - rows;
    struct table table = TABLE_OF(columns);
    for (size_t i = first; i < first + rows; i++)
        add_function(dashboard, &table, &functions.items[i]);
    fputc('\n', screen->out);
    table_print(&table, screen);
    if (rows)
        dashboard->highlight = LINES_ABOVE_FUNCTIONS + dashboard->selected - first;
    else
        print_prose(screen, STYLE_DIM, "", "No function to show.");
    VEC_FREE(functions);
}

static size_t count_lines(const char *text) {
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

// The functions get what the threads and meters leave, and at least half of the screen.
static void print_all(struct dashboard *dashboard) {
    char *below = NULL;
    size_t size = 0, rows = dashboard->report.options.limit;
    struct report side = dashboard->report;
    if (!(side.screen.out = open_memstream(&below, &size)))
        return;
    side.options.limit = dashboard->height ? SIDE_ROWS : rows;
    print_heap_growth(&side, &dashboard->growth, dashboard->interval_ns, side.options.limit);
    print_thread_states(&side);
    print_own_meters(&side);
    fclose(side.screen.out);
    if (dashboard->height) {
        size_t room = dashboard->height - MIN(dashboard->height, LINES_ABOVE_FUNCTIONS);
        rows = MAX(room - MIN(count_lines(below), room / 2), 1);
    }
    print_functions(dashboard, rows);
    fputs(below, dashboard->report.screen.out);
    free(below);
}

void print_dashboard(struct dashboard *dashboard) {
    struct report *report = &dashboard->report;
    dashboard->highlight = 0;
    print_header(dashboard);
    if (dashboard->height)
        report->options.limit = MAX(dashboard->height / (dashboard->opened ? 4 : 2), 1);
    if (dashboard->opened) {
        print_neighbours(report, dashboard->opened, true);
        print_neighbours(report, dashboard->opened, false);
    } else if (dashboard->pane == PANE_THREADS) {
        print_thread_states(report);
    } else if (dashboard->pane == PANE_METERS) {
        long before = ftell(report->screen.out);
        print_own_meters(report);
        if (ftell(report->screen.out) == before)
            print_heading(&report->screen, "No meters", "A program declares them through tare.h.");
    } else {
        print_all(dashboard);
    }
}
