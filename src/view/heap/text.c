#include "base/arithmetic.h"
#include "base/compare.h"
#include "base/now.h"
#include "names/names.h"
#include "view/heap/figures.h"
#include "view/heap/heap.h"
#include "view/text/cells.h"

#include <sys/param.h>

enum { BAR_WIDTH = 20, CHART_WIDTH = 48, MOST_CHARTS = 3, SMALLEST_SHARE = 200 };

struct ranked {
    uint32_t node;
    uint64_t value;
};

typedef VEC(struct ranked) ranking_t;

static int largest_first(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return COMPARE_KEYS((b->value, a->node), (a->value, b->node));
}

static ranking_t paths_by(const struct analysis *analysis, enum metric metric) {
    ranking_t paths = {0};
    for (uint32_t i = 0; i < analysis->tree.nodes.count; i++) {
        uint64_t own = node_cost(&analysis->tree.nodes.items[i]).self[metric];
        if (own)
            VEC_PUSH(paths, (struct ranked){i, own});
    }
    VEC_SORT(paths, largest_first);
    return paths;
}

static void add_path(struct report *report, struct table *table, struct ranked path,
                     enum metric metric) {
    const struct cost cost = node_cost(&report->analysis->tree.nodes.items[path.node]);
    const uint64_t *own = cost.self;
    cells_share(table, "", path.value, report->analysis->all.self[metric]);
    table_word(table, bytes_text(own[metric == METRIC_ALLOCATIONS ? METRIC_ALLOCATED : metric]));
    table_word(table, count_text(own[METRIC_ALLOCATIONS]));
    if (metric == METRIC_ALLOCATIONS || metric == METRIC_ALLOCATED)
        table_word(table, share_text(own[METRIC_TEMPORARY], own[METRIC_ALLOCATIONS]));
    else
        table_blank(table);
    table_word(table, bytes_text(scale(own[METRIC_ALLOCATED], 1, own[METRIC_ALLOCATIONS])));
    cell_label(table, STYLE_PLAIN, path_label(report, path.node));
}

static void print_paths(struct report *report, enum metric metric, const char *title,
                        size_t limit) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 4},
        {.title = "bytes"},
        {"allocations", .optional = 1},
        {"temporary", .optional = 2},
        {"each", .optional = 3},
        {"call path", .left = true, .shrinks = true},
    };
    ranking_t paths = paths_by(report->analysis, metric);
    struct table table = TABLE_OF(columns);
    uint64_t all = report->analysis->all.self[metric], rest = 0;
    size_t shown = 0;
    VEC_EACH (path, paths) {
        if (!limit || !shown || (shown < limit && path->value >= all / SMALLEST_SHARE))
            add_path(report, &table, *path, metric), shown++;
        else
            rest += path->value;
    }
    if (shown)
        print_heading(&report->screen, title,
                      metric == METRIC_PEAK || metric == METRIC_LEAKED
                          ? "allocations are all that the path made, freed or not"
                          : NULL);
    table_print(&table, &report->screen);
    if (rest)
        print_prose(&report->screen, STYLE_DIM, "  ", "%s in %s; see --metric %s --tree",
                    share_text(rest, all).text,
                    counted_text(paths.count - shown, "more path", "more paths").text,
                    metric_names[metric]);
    VEC_FREE(paths);
}

static bool has_several_heaps(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    uint32_t first = NONE;
    VEC_EACH (figure, profile->figures) {
        uint32_t thread = analysis->parts[figure->node].thread;
        if (figure->metric != METRIC_PEAK || thread == NONE)
            continue;
        uint32_t process = profile->threads.items[thread].process;
        if (first != NONE && first != process)
            return true;
        first = process;
    }
    return profile->sources.count > 1;
}

void print_heap(struct report *report, size_t limit) {
    const struct analysis *analysis = report->analysis;
    const uint64_t *all = analysis->all.self;
    if (!has_heap(analysis))
        return;
    if (!all[METRIC_ALLOCATIONS]) {
        print_heading(&report->screen, "Heap", "no allocation was seen");
        return;
    }
    bool ended = analysis->profile->complete;
    char *totals =
        text_of("%s at the peak%s; %s %s; %s of %s in all", bytes_text(all[METRIC_PEAK]).text,
                has_several_heaps(analysis) ? ", summed over processes" : "",
                bytes_text(all[METRIC_LEAKED]).text, ended ? "not freed" : "live now",
                counted_text(all[METRIC_ALLOCATIONS], "allocation", "allocations").text,
                bytes_text(all[METRIC_ALLOCATED]).text);
    print_heading(&report->screen, "Heap", NULL);
    print_prose(&report->screen, STYLE_PLAIN, "  ", "%s", totals);
    free(totals);
    print_paths(report, METRIC_PEAK, "What holds the peak", limit);
    print_paths(report, METRIC_LEAKED, ended ? "What was not freed by the end" : "What is live now",
                limit);
    print_paths(report, METRIC_ALLOCATIONS, "What allocates most often", limit);
}

// Each column has the highest point in its part of the time, or else the next one.
static char *chart_of(const struct heap_point *points, size_t count, uint64_t peak) {
    static const char *const levels[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    uint64_t start = points[0].ns, length = excess(points[count - 1].ns, start);
    char *chart = text_of("%s", "");
    size_t next = 0;
    for (uint64_t column = 1; column <= CHART_WIDTH; column++) {
        uint64_t end = start + scale(length, column, CHART_WIDTH);
        uint64_t most = points[MIN(next, count - 1)].bytes;
        for (; next < count && points[next].ns <= end; next++)
            most = MAX(most, points[next].bytes);
        text_append(&chart, "%s", levels[MAX(scale(most, COUNT_OF(levels) - 1, peak), most > 0)]);
    }
    return chart;
}

static void add_chart(struct table *table, const struct profile *profile, struct ranked curve) {
    const struct heap_point *points = &profile->heap.timeline.items[curve.node];
    size_t count = 1;
    while (curve.node + count < profile->heap.timeline.count &&
           points[count].process == points->process)
        count++;
    const struct process *process = &profile->processes.items[points->process];
    table_word(table, bytes_text(curve.value));
    cell_label(table, STYLE_BAR, chart_of(points, count, curve.value));
    table_word(table, duration_text((double)excess(points[count - 1].ns, points->ns)));
    table_cell(table, STYLE_PLAIN, "%s %u", file_name(process->name), process->pid);
}

static void print_timeline(struct report *report, size_t limit) {
    static const struct column columns[] = {{.title = "peak"},
                                            {"live bytes", .left = true},
                                            {"over", .optional = 1},
                                            {"process", .left = true, .shrinks = true}};
    const struct profile *profile = report->analysis->profile;
    const struct heap_point *points = profile->heap.timeline.items;
    ranking_t curves = {0}; // each one's first point, and its peak
    for (uint32_t i = 0; i < profile->heap.timeline.count; i++) {
        if (!i || points[i].process != points[i - 1].process)
            VEC_PUSH(curves, (struct ranked){i, 0});
        struct ranked *curve = &curves.items[curves.count - 1];
        curve->value = MAX(curve->value, points[i].bytes);
    }
    VEC_SORT(curves, largest_first);
    struct table table = TABLE_OF(columns);
    size_t rows = limit ? MOST_CHARTS : 0;
    for (size_t i = 0; i < curves.count && (!rows || i < rows); i++)
        add_chart(&table, profile, curves.items[i]);
    if (curves.count)
        print_heading(&report->screen, "The heap over time", "of whole processes");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, curves.count, rows);
    VEC_FREE(curves);
}

static struct word power_text(uint32_t power) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct word word;
    snprintf(word.text, sizeof word.text, "%u %s", 1u << power % 10, units[power / 10]);
    return word;
}

static void print_sizes(struct report *report) {
    static const struct column columns[] = {
        {.title = "up to"}, {.title = "bytes"}, {.title = "allocations"}, {"", .left = true}};
    struct heap_sizes sizes[SIZE_CLASSES];
    if (!heap_sizes_of(report->analysis, sizes))
        return;
    uint64_t highest = 0;
    for (uint32_t i = 0; i < SIZE_CLASSES; i++)
        highest = MAX(highest, sizes[i].allocations);
    struct table table = TABLE_OF(columns);
    for (uint32_t i = 0; i < SIZE_CLASSES; i++) {
        if (!sizes[i].allocations)
            continue;
        struct word bar = bar_text(sizes[i].allocations, highest, BAR_WIDTH);
        table_word(&table, power_text(i));
        table_word(&table, bytes_text(sizes[i].bytes));
        table_word(&table, count_text(sizes[i].allocations));
        table_cell(&table, STYLE_BAR, "%s", *bar.text ? bar.text : "▏");
    }
    print_heading(&report->screen, "Sizes of blocks", NULL);
    table_print(&table, &report->screen);
}

static void print_mappings(struct report *report, size_t limit) {
    static const struct column columns[] = {
        {.title = "mapped"}, {.title = "calls"}, {"call path", .left = true, .shrinks = true}};
    heap_mappings_t mappings = heap_mappings_of(report->analysis);
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(mappings.count, limit); i++) {
        table_word(&table, bytes_text(mappings.items[i].bytes));
        table_word(&table, count_text(mappings.items[i].calls));
        cell_label(&table, STYLE_PLAIN, path_label(report, mappings.items[i].node));
    }
    if (mappings.count)
        print_heading(&report->screen, "Mapped with mmap", "address space, apart from the heap");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, mappings.count, limit);
    VEC_FREE(mappings);
}

void print_heap_details(struct report *report, size_t limit) {
    if (!has_heap(report->analysis))
        return;
    print_paths(report, METRIC_ALLOCATED, "What allocates the most bytes", limit);
    print_timeline(report, limit);
    print_sizes(report);
    print_mappings(report, limit);
}

void print_heap_growth(struct report *report, const struct heap_growth *growth,
                       uint64_t interval_ns, size_t limit) {
    static const struct column columns[] = {
        {.title = "growth/s"}, {.title = "live"}, {"call path", .left = true, .shrinks = true}};
    const struct analysis *analysis = report->analysis;
    if (!has_heap(analysis))
        return;
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(growth->paths.count, limit); i++) {
        const struct growing_path *path = &growth->paths.items[i];
        table_cell(&table, STYLE_PLAIN, "+%s",
                   bytes_text(scale(path->bytes, SECOND, interval_ns)).text);
        table_word(
            &table,
            bytes_text(node_cost(&analysis->tree.nodes.items[path->node]).self[METRIC_LEAKED]));
        cell_label(&table, STYLE_PLAIN, path_label(report, path->node));
    }
    char *totals = text_of(
        "%s live, %s allocations/s", bytes_text(analysis->all.self[METRIC_LEAKED]).text,
        count_text(scale(analysis->all.self[METRIC_ALLOCATIONS], SECOND, interval_ns)).text);
    print_heading(&report->screen,
                  growth->paths.count ? "Growing in the heap" : "Nothing in the heap is growing",
                  totals);
    table_print(&table, &report->screen);
    free(totals);
}
