// The calls that were timed one by one.
#include "view/text/cells.h"

enum { OCTAVES = 64, BAR_WIDTH = 20, MOST_HISTOGRAMS = 5, MOST_SLOW_CALLS = 10 };

static void add_gap(struct table *table) {
    table_cell(table, STYLE_DIM, "…");
    for (size_t i = 1; i < table->column_count; i++)
        table_blank(table);
}

static void print_histogram(struct report *report, const struct latency *latency) {
    static const struct column columns[] = {
        {.title = "from"}, {.title = "to"}, {.title = "calls"}, {"", .left = true}};
    uint64_t counts[OCTAVES] = {0}, highest = 0;
    VEC_EACH (bucket, latency->ns.buckets) {
        uint64_t *count = &counts[63 - __builtin_clzll(histogram_bucket_low(bucket->index) | 1)];
        *count += bucket->count;
        highest = *count > highest ? *count : highest;
    }
    struct table table = TABLE_OF(columns);
    for (unsigned octave = 0; octave < OCTAVES; octave++) {
        if (!counts[octave])
            continue;
        if (table.cells.count && !counts[octave - 1])
            add_gap(&table);
        double low = (double)(UINT64_C(1) << octave);
        struct word bar = bar_text(counts[octave], highest, BAR_WIDTH);
        table_word(&table, duration_text(octave ? low : 0));
        table_word(&table, duration_text(2 * low));
        table_word(&table, count_text(counts[octave]));
        table_cell(&table, STYLE_BAR, "%s", *bar.text ? bar.text : "▏");
    }
    char *name = function_label(report, latency->function);
    char *title = text_of("How long %s took", name);
    print_heading(&report->screen, title, NULL);
    table_print(&table, &report->screen);
    free(title);
    free(name);
}

void print_latencies(struct report *report) {
    static const struct column columns[] = {
        {.title = "calls"}, {.title = "median"},  {.title = "p99"},
        {.title = "p99.9"}, {.title = "longest"}, {"function", .left = true, .shrinks = true},
    };
    static const double percents[] = {50, 99, 99.9};
    const struct profile *profile = report->analysis->profile;
    groups_t timed = {0};
    for (uint32_t i = 0; i < profile->latencies.count; i++) {
        const struct latency *latency = &profile->latencies.items[i];
        if (latency->ns.count && report->analysis->functions[latency->function].listed)
            VEC_PUSH(timed, (struct group){i, {.total_cpu_ns = latency->ns.sum}});
    }
    groups_sort(&timed, ORDER_TOTAL);
    struct table table = TABLE_OF(columns);
    size_t limit = report->options.limit;
    for (size_t i = 0; i < rows_within(timed.count, limit); i++) {
        const struct latency *latency = &profile->latencies.items[timed.items[i].row];
        table_word(&table, count_text(latency->ns.count));
        for (size_t j = 0; j < COUNT_OF(percents); j++)
            table_word(&table,
                       duration_text((double)histogram_percentile(&latency->ns, percents[j])));
        table_word(&table, duration_text((double)latency->ns.max));
        cell_label(&table, STYLE_PLAIN, function_label(report, latency->function));
    }
    if (timed.count)
        print_heading(&report->screen, "Timed calls",
                      "elapsed time of each call, callees included");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, timed.count, limit);
    for (size_t i = 0; i < rows_within(timed.count, limit ? MOST_HISTOGRAMS : 0); i++)
        print_histogram(report, &profile->latencies.items[timed.items[i].row]);
    VEC_FREE(timed);
}

void print_slowest(struct report *report) {
    static const struct column columns[] = {
        {.title = "took"},
        {.title = "began at"},
        {"thread", .left = true, .shrinks = true},
        {"call path", .left = true, .shrinks = true},
    };
    slow_calls_t calls = slow_calls_of(report->analysis);
    struct table table = TABLE_OF(columns);
    size_t limit = report->options.limit ? rows_within(MOST_SLOW_CALLS, report->options.limit) : 0;
    for (size_t i = 0; i < rows_within(calls.count, limit); i++) {
        const struct slow_call *call = &calls.items[i];
        table_cell(&table, STYLE_PLAIN, "%s%s", duration_text((double)call->ns).text,
                   call->unfinished ? " so far" : "");
        table_cell(&table, STYLE_PLAIN, "%.6f s", (double)call->start_ns / 1e9);
        if (call->thread == NONE)
            table_blank(&table);
        else
            cell_label(&table, STYLE_PLAIN, group_name(report->analysis, BY_THREAD, call->thread));
        cell_label(&table, STYLE_PLAIN, path_label(report, call->node));
    }
    if (calls.count)
        print_heading(&report->screen, "Slowest calls", NULL);
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, calls.count, limit);
    VEC_FREE(calls);
}
