// Start-up: its phases as a waterfall, and what every function cost.
#include "base/compare.h"
#include "names/names.h"
#include "view/text/cells.h"

#include <inttypes.h>
#include <sys/param.h>

enum { WATERFALL_WIDTH = 20, ERLANG_NAME_WIDTH = 55 };

static void add_fall(struct table *table, const struct boot_phase *phase, uint64_t span) {
    size_t before = (size_t)(share_of(phase->start_ns, span) * WATERFALL_WIDTH);
    struct word bar = bar_text(phase->ns, span, WATERFALL_WIDTH);
    table_cell(table, STYLE_BAR, "%*s%s", (int)before, "", *bar.text ? bar.text : "▏");
}

void print_waterfall(struct report *report) {
    static const struct column columns[] = {
        {"start", .optional = 2},
        {.title = "took"},
        {"share", .optional = 1},
        {"", .left = true},
        {"phase", .left = true, .shrinks = true},
    };
    const struct profile *profile = report->analysis->profile;
    uint64_t span = 0;
    VEC_EACH (phase, profile->boot)
        span = MAX(span, phase->start_ns + phase->ns);
    struct table table = TABLE_OF(columns);
    VEC_EACH (phase, profile->boot) {
        table_cell(&table, STYLE_DIM, "%.3f ms", (double)phase->start_ns / 1e6);
        table_cell(&table, STYLE_PLAIN, "%.3f ms", (double)phase->ns / 1e6);
        table_word(&table, share_text(phase->ns, span));
        add_fall(&table, phase, span);
        table_cell(&table, STYLE_PLAIN, "%s%s%s", phase->phase, phase->module == NONE ? "" : " ",
                   phase->module == NONE ? "" : module_name(profile, phase->module));
    }
    if (profile->boot.count) {
        char *title = text_of("Start-up took %s", duration_text((double)span).text);
        print_heading(&report->screen, title, NULL);
        free(title);
    }
    table_print(&table, &report->screen);
}

static uint64_t microseconds(const struct cost *cost) {
    return (cost->self_ns + 500) / 1000;
}

static int by_elapsed_time(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return COMPARE_KEYS((microseconds(&b->cost), b->cost.calls, a->row),
                        (microseconds(&a->cost), a->cost.calls, b->row));
}

// The layout of Erlang's -profile_boot, which leaves out functions that took no time.
static void print_ascending(struct report *report, const groups_t *functions) {
    const struct profile *profile = report->analysis->profile;
    fputc('\n', report->screen.out);
    for (size_t i = rows_within(functions->count, report->options.limit); i-- > 0;) {
        const struct group *group = &functions->items[i];
        const struct function *function = &profile->functions.items[group->row];
        if (!microseconds(&group->cost))
            continue;
        char *name = function_label(report, group->row);
        char *raw = function->symbol
                        ? text_of("%s:%s", module_name(profile, function->module), name)
                        : text_of("%s", name);
        char *label = text_printable(raw);
        int padding = ERLANG_NAME_WIDTH - (int)MIN(text_width(label), ERLANG_NAME_WIDTH);
        fprintf(report->screen.out, "%*s%s - %6" PRIu64 " : %" PRIu64 " us\n", padding, "", label,
                group->cost.calls, microseconds(&group->cost));
        free(label);
        free(raw);
        free(name);
    }
}

static void print_descending(struct report *report, const groups_t *functions) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 2},
        {.title = "self µs"},
        {.title = "calls"},
        {"function", .left = true, .shrinks = true},
        {"module", .left = true, .shrinks = true, .optional = 1},
    };
    const struct profile *profile = report->analysis->profile;
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(functions->count, report->options.limit); i++) {
        const struct group *group = &functions->items[i];
        cells_share(&table, doubt_mark(report, group->cost.self_ns), group->cost.self_ns,
                    report->analysis->all.self_ns);
        table_word(&table, count_text(microseconds(&group->cost)));
        cell_calls(report, &table, group->cost.calls, group->row);
        cell_label(&table, STYLE_PLAIN, function_label(report, group->row));
        table_cell(&table, STYLE_DIM, "%s",
                   module_name(profile, profile->functions.items[group->row].module));
    }
    print_heading(&report->screen, "Functions by their own time",
                  "waiting included, and summed over threads");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, functions->count, report->options.limit);
}

void print_boot_listing(struct report *report) {
    groups_t functions = groups_of(report->analysis, BY_FUNCTION);
    VEC_SORT(functions, by_elapsed_time);
    (report->options.ascending ? print_ascending : print_descending)(report, &functions);
    VEC_FREE(functions);
}
