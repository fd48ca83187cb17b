// How the inputs of a merged profile differ.
#include "view/text/cells.h"

static void print_sources(struct report *report) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 2},
        {.title = "on a CPU"},
        {"elapsed", .optional = 1},
        {.title = "calls"},
        {"input", .left = true, .shrinks = true},
        {"host", .left = true, .shrinks = true},
    };
    const struct profile *profile = report->analysis->profile;
    groups_t sources = {0};
    uint64_t all = 0;
    for (uint32_t i = 0; i < profile->sources.count; i++) {
        VEC_PUSH(sources, (struct group){i, {.self_cpu_ns = profile->sources.items[i].cpu_ns}});
        all += profile->sources.items[i].cpu_ns;
    }
    groups_sort(&sources, ORDER_SELF);
    struct table table = TABLE_OF(columns);
    size_t rows = rows_within(sources.count, report->options.limit);
    for (size_t i = 0; i < rows; i++) {
        size_t rank = i < (rows + 1) / 2 ? i : sources.count - rows + i;
        const struct source *source = &profile->sources.items[sources.items[rank].row];
        cells_share(&table, "", source->cpu_ns, all);
        cell_time(report, &table, source->cpu_ns);
        table_word(&table, duration_text((double)source->wall_ns));
        cell_calls(report, &table, source->calls, NONE);
        table_cell(&table, STYLE_PLAIN, "%s", source->name);
        table_cell(&table, STYLE_DIM, "%s", source->host ? source->host : "");
    }
    print_heading(&report->screen, "Merged profiles",
                  rows < sources.count ? "the busiest and the least busy" : NULL);
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, sources.count, report->options.limit);
    VEC_FREE(sources);
}

static void print_functions(struct report *report) {
    static const struct column columns[] = {
        {.title = "least"},
        {.title = "mean"},
        {.title = "most"},
        {"most/mean", .optional = 1},
        {"function", .left = true, .shrinks = true},
        {"most in", .left = true, .shrinks = true},
    };
    const struct profile *profile = report->analysis->profile;
    groups_t spreads = {0};
    for (uint32_t i = 0; i < profile->spreads.count; i++)
        if (report->analysis->functions[profile->spreads.items[i].function].listed)
            VEC_PUSH(spreads, (struct group){i, {.self_cpu_ns = profile->spreads.items[i].sum_ns}});
    groups_sort(&spreads, ORDER_SELF);
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(spreads.count, report->options.limit); i++) {
        const struct spread *spread = &profile->spreads.items[spreads.items[i].row];
        double mean = (double)spread->sum_ns / (double)profile->sources.count;
        table_word(&table, duration_text((double)spread_least_ns(profile, spread)));
        table_word(&table, duration_text(mean));
        table_word(&table, duration_text((double)spread->most_ns));
        table_cell(&table, STYLE_BOLD, "%.2f", (double)spread->most_ns / mean);
        cell_label(&table, STYLE_PLAIN, function_label(report, spread->function));
        table_cell(&table, STYLE_DIM, "%s", profile->sources.items[spread->most_source].name);
    }
    if (spreads.count)
        print_heading(&report->screen, "Spread across the merged profiles",
                      "each function's own time in one profile, waiting included");
    table_print(&table, &report->screen);
    VEC_FREE(spreads);
}

void print_spread(struct report *report) {
    if (report->analysis->profile->sources.count > 1) {
        print_sources(report);
        print_functions(report);
    }
}
