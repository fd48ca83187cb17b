#include "view/meters.h"

#include "meters/layout.h"

#include <string.h>

enum {
    TREE_ROWS = 10, // times the limit: a tree that is cut short says little
    DEEPEST_INDENT = 32,
    BAR_WIDTH = 20,
};

static void finish(const struct meter_view *view, struct table *table, size_t rows, size_t limit) {
    table_print(table, view->screen);
    print_rows_left(view->screen, rows, limit);
}

static void cell_duration(struct table *table, uint64_t ns) {
    table_word(table, duration_text((double)ns));
}

static void cell_seconds(struct table *table, uint64_t ns) {
    table_cell(table, STYLE_PLAIN, "%.3f", (double)ns / 1e9);
}

static void cell_signed(struct table *table, int64_t value) {
    table_cell(table, STYLE_PLAIN, "%s%s", value < 0 ? "-" : "",
               count_text(value < 0 ? -(uint64_t)value : (uint64_t)value).text);
}

static void cell_indented(struct table *table, const char *name, uint32_t depth) {
    char indent[2 * DEEPEST_INDENT + 1];
    snprintf(indent, sizeof indent, "%*s", 2 * (int)smaller(depth, DEEPEST_INDENT), "");
    table_indented(table, STYLE_PLAIN, indent, name);
}

// A row's place in a tree whose parents precede their children.
struct branch {
    uint32_t parent, child, sibling, depth;
};

static void link_branches(struct branch *branches, uint32_t count) {
    uint32_t first_root = NONE;
    for (uint32_t row = 0; row < count; row++) {
        uint32_t parent = branches[row].parent;
        branches[row].child = NONE;
        branches[row].depth = parent == NONE ? 0 : branches[parent].depth + 1;
    }
    for (uint32_t row = count; row--;) {
        uint32_t parent = branches[row].parent;
        uint32_t *first = parent == NONE ? &first_root : &branches[parent].child;
        branches[row].sibling = *first;
        *first = row;
    }
}

#define BRANCHES_OF(rows)                                                                          \
    ({                                                                                             \
        struct branch *branches_ = zeroed((rows).count, sizeof *branches_);                        \
        for (size_t row_ = 0; row_ < (rows).count; row_++)                                         \
            branches_[row_].parent = (rows).items[row_].parent;                                    \
        link_branches(branches_, (uint32_t)(rows).count);                                          \
        branches_;                                                                                 \
    })

// The row that is printed next, starting from row 0.
static uint32_t next_branch(const struct branch *branches, uint32_t row) {
    if (branches[row].child != NONE)
        return branches[row].child;
    while (row != NONE && branches[row].sibling == NONE)
        row = branches[row].parent;
    return row == NONE ? NONE : branches[row].sibling;
}

static uint64_t unlisted_runs(const struct meters *meters) {
    uint64_t runs = 0;
    VEC_EACH (scope, meters->scopes)
        runs += scope->kind == SPAN_PHASE ? scope->calls : 0;
    return elapsed(meters->phase_runs.count, runs);
}

static void print_phases(const struct meter_view *view) {
    static const struct column columns[] = {
        {.title = "User"},
        {.title = "System"},
        {.title = "Real"},
        {"Name", .left = true, .shrinks = true},
    };
    const struct meters *meters = &view->profile->meters;
    if (!meters->phase_runs.count)
        return;
    print_heading(view->screen, "Phases, in seconds", NULL);
    struct table table = TABLE_OF(columns);
    struct branch *branches = BRANCHES_OF(meters->phase_runs);
    size_t limit = view->limit * TREE_ROWS;
    for (uint32_t row = 0, shown = 0; shown++ < rows_within(meters->phase_runs.count, limit);
         row = next_branch(branches, row)) {
        const struct phase_run *run = &meters->phase_runs.items[row];
        cell_seconds(&table, run->user_ns);
        cell_seconds(&table, run->system_ns);
        cell_seconds(&table, run->ns);
        cell_indented(&table, run->name, branches[row].depth);
    }
    free(branches);
    finish(view, &table, meters->phase_runs.count, limit);
    if (unlisted_runs(meters))
        print_prose(view->screen, STYLE_DIM, "",
                    "A process lists its first %s runs; the totals below also hold the other %s.",
                    count_text(METER_LISTED_RUNS).text, count_text(unlisted_runs(meters)).text);
}

static bool scopes_add_to_phases(const struct meter_view *view) {
    const struct meters *meters = &view->profile->meters;
    VEC_EACH (scope, meters->scopes)
        if (scope->kind == SPAN_SCOPE || (scope->kind == SPAN_PAUSE && scope->parent != NONE))
            return true;
    return unlisted_runs(meters) ||
           (view->limit && meters->phase_runs.count > view->limit * TREE_ROWS);
}

static void add_scope(struct table *table, const struct scope *scope, uint32_t depth) {
    cell_duration(table, scope->total_ns);
    table_word(table, count_text(scope->calls));
    table_word(table, duration_text((double)scope->total_ns / (double)larger(scope->calls, 1)));
    cell_duration(table, scope->max_ns);
    if (scope->kind == SPAN_PHASE) {
        cell_duration(table, scope->user_ns);
        cell_duration(table, scope->system_ns);
    } else {
        table_blank(table);
        table_blank(table);
    }
    cell_indented(table, scope->name, depth);
}

static void print_scopes(const struct meter_view *view) {
    static const struct column columns[] = {
        {.title = "total"},
        {.title = "calls"},
        {"mean", .optional = 2},
        {"longest", .optional = 1},
        {"user", .optional = 3},
        {"system", .optional = 4},
        {"scope", .left = true, .shrinks = true},
    };
    const struct meters *meters = &view->profile->meters;
    if (!meters->scopes.count || !scopes_add_to_phases(view))
        return;
    print_heading(view->screen, "Scopes", NULL);
    struct table table = TABLE_OF(columns);
    struct branch *branches = BRANCHES_OF(meters->scopes);
    size_t limit = view->limit * TREE_ROWS;
    for (uint32_t row = 0, shown = 0; shown++ < rows_within(meters->scopes.count, limit);
         row = next_branch(branches, row))
        add_scope(&table, &meters->scopes.items[row], branches[row].depth);
    free(branches);
    finish(view, &table, meters->scopes.count, limit);
}

// Greatest first, and by name among equals.
#define RANKING(function, type, figure)                                                            \
    static int function(const void *first, const void *second) {                                   \
        const type *a = first, *b = second;                                                        \
        return a->figure == b->figure ? strcmp(a->name, b->name) : a->figure < b->figure ? 1 : -1; \
    }

RANKING(by_value, struct counter, value)
RANKING(by_high_water, struct gauge, max)
RANKING(by_sum, struct distribution, values.sum)

// A table of rows that have a name and a rank.
struct ranked_table {
    const char *title;
    struct table table;
    int (*compare)(const void *, const void *);
    void (*add_row)(struct table *, const void *);
};

static void print_ranked(const struct meter_view *view, const void *items, size_t count,
                         size_t size, struct ranked_table ranked) {
    if (!count)
        return;
    char *rows = memcpy(zeroed(count, size), items, count * size);
    qsort(rows, count, size, ranked.compare);
    for (size_t i = 0; i < rows_within(count, view->limit); i++)
        ranked.add_row(&ranked.table, rows + i * size);
    free(rows);
    print_heading(view->screen, ranked.title, NULL);
    finish(view, &ranked.table, count, view->limit);
}

#define PRINT_RANKED(view, rows, title, columns, compare, add_row)                                 \
    print_ranked(view, (rows).items, (rows).count, sizeof *(rows).items,                           \
                 (struct ranked_table){title, TABLE_OF(columns), compare, add_row})

static const struct column counter_columns[] = {
    {.title = "value"},
    {"counter", .left = true, .shrinks = true},
};

static void add_counter(struct table *table, const void *row) {
    const struct counter *counter = row;
    cell_signed(table, counter->value);
    cell_indented(table, counter->name, 0);
}

static const struct column gauge_columns[] = {
    {.title = "last"},
    {.title = "highest"},
    {"gauge", .left = true, .shrinks = true},
};

static void add_gauge(struct table *table, const void *row) {
    const struct gauge *gauge = row;
    cell_signed(table, gauge->last);
    cell_signed(table, gauge->max);
    cell_indented(table, gauge->name, 0);
}

static void cell_number(struct table *table, uint64_t value) {
    table_word(table, count_text(value));
}

static const struct column distribution_columns[] = {
    {.title = "count"},     {"total", .optional = 1},
    {"min", .optional = 3}, {.title = "p50"},
    {"p90", .optional = 4}, {"p99", .optional = 2},
    {.title = "max"},       {"name", .left = true, .shrinks = true},
};

static void add_distribution(struct table *table, const struct distribution *row,
                             void (*cell_value)(struct table *, uint64_t)) {
    static const double percents[] = {0, 50, 90, 99, 100};
    cell_number(table, row->values.count);
    if (row->values.sum == UINT64_MAX)
        table_cell(table, STYLE_PLAIN, "overflow");
    else
        cell_value(table, row->values.sum);
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        cell_value(table, histogram_percentile(&row->values, percents[i]));
    cell_indented(table, row->name, 0);
}

static void add_histogram(struct table *table, const void *row) {
    add_distribution(table, row, cell_number);
}

static void add_pause(struct table *table, const void *row) {
    add_distribution(table, row, cell_duration);
}

static void print_utilization(const struct meter_view *view) {
    static const struct column columns[] = {{.title = "window"},
                                            {.title = "least"},
                                            {"", .left = true, .optional = 1},
                                            {.title = "at"}};
    if (!view->profile->meters.utilization.count)
        return;
    print_heading(view->screen, "Mutator utilisation",
                  "The least that pauses left of any window, and when that window began.");
    struct table table = TABLE_OF(columns);
    VEC_EACH (row, view->profile->meters.utilization) {
        uint64_t left_ns = elapsed(row->paused_ns, row->window_ns);
        cell_duration(&table, row->window_ns);
        table_word(&table, share_text(left_ns, row->window_ns));
        table_cell(&table, STYLE_BAR, "%s", bar_text(left_ns, row->window_ns, BAR_WIDTH).text);
        table_cell(&table, STYLE_PLAIN, "%.4f s", (double)row->start_ns / 1e9);
    }
    table_print(&table, view->screen);
}

void print_meters(const struct meter_view *view, unsigned groups) {
    const struct meters *meters = &view->profile->meters;
    if (groups & TARE_SCOPES) {
        print_phases(view);
        print_scopes(view);
    }
    if (groups & TARE_PAUSES) {
        PRINT_RANKED(view, meters->pauses, "Pauses", distribution_columns, by_sum, add_pause);
        print_utilization(view);
    }
    if (groups & TARE_STATES)
        print_declared_states(view);
    if (groups & TARE_COUNTERS)
        PRINT_RANKED(view, meters->counters, "Counters", counter_columns, by_value, add_counter);
    if (groups & TARE_GAUGES)
        PRINT_RANKED(view, meters->gauges, "Gauges", gauge_columns, by_high_water, add_gauge);
    if (groups & TARE_HISTOGRAMS)
        PRINT_RANKED(view, meters->histograms, "Histograms", distribution_columns, by_sum,
                     add_histogram);
}
