// Start-up: its phases as a waterfall, and what every function cost.
#include "base/compare.h"
#include "names/names.h"
#include "profile/idle.h"
#include "view/text/cells.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { WATERFALL_WIDTH = 20, ERLANG_NAME_WIDTH = 55, MOST_LIBRARIES = 5 };

// Helper threads all do a little while they start, so this is generous.
static const double IDLE_SHARE = 0.2;

static void add_fall(struct table *table, const struct boot_phase *phase, uint64_t span) {
    size_t before = (size_t)(share_of(phase->start_ns, span) * WATERFALL_WIDTH);
    struct word bar = bar_text(phase->ns, span, WATERFALL_WIDTH);
    table_cell(table, STYLE_BAR, "%*s%s", (int)before, "", *bar.text ? bar.text : "▏");
}

static bool is_library(const struct boot_phase *phase) {
    return strcmp(phase->phase, "library") == 0;
}

static int longest_first(const void *left, const void *right) {
    const struct boot_phase *a = left, *b = right;
    return COMPARE_KEYS((b->ns, a->start_ns), (a->ns, b->start_ns));
}

static void add_estimate(struct table *table, uint64_t ns, uint64_t span, const char *name) {
    table_blank(table);
    table_cell(table, STYLE_DIM, "~%.3f ms", (double)ns / 1e6);
    table_cell(table, STYLE_DIM, "%s", share_text(ns, span).text);
    table_blank(table);
    table_indented(table, STYLE_DIM, "  ", name);
}

// The costliest of the libraries that follow a phase. Returns whether any was worth a row.
static bool add_libraries(struct table *table, const struct profile *profile,
                          const struct boot_phase *loading, uint64_t span) {
    VEC(struct boot_phase) libraries = {0};
    for (const struct boot_phase *phase = loading + 1;
         phase < profile->boot.items + profile->boot.count && is_library(phase); phase++)
        VEC_PUSH(libraries, *phase);
    VEC_SORT(libraries, longest_first);
    size_t shown = 0;
    uint64_t rest = 0;
    VEC_EACH (library, libraries) {
        if (shown < MOST_LIBRARIES && library->ns > span / 100 && library->module != NONE) {
            add_estimate(table, library->ns, span, module_name(profile, library->module));
            shown++;
        } else {
            rest += library->ns;
        }
    }
    if (shown && shown < libraries.count)
        add_estimate(table, rest, span,
                     counted_text(libraries.count - shown, "other", "others").text);
    VEC_FREE(libraries);
    return shown;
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
    bool estimated = false;
    VEC_EACH (phase, profile->boot) {
        if (is_library(phase))
            continue;
        table_cell(&table, STYLE_DIM, "%.3f ms", (double)phase->start_ns / 1e6);
        table_cell(&table, STYLE_PLAIN, "%.3f ms", (double)phase->ns / 1e6);
        table_word(&table, share_text(phase->ns, span));
        add_fall(&table, phase, span);
        table_cell(&table, STYLE_PLAIN, "%s%s%s", phase->phase, phase->module == NONE ? "" : " ",
                   phase->module == NONE ? "" : module_name(profile, phase->module));
        estimated |= add_libraries(&table, profile, phase, span);
    }
    if (profile->boot.count) {
        char *title = text_of("Start-up took %s", duration_text((double)span).text);
        print_heading(&report->screen, title,
                      estimated ? "~ is estimated, from each library's relocations" : NULL);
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

static void print_descending(struct report *report, const groups_t *functions, uint64_t all_ns) {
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
        cells_share(&table, doubt_mark(report, group->cost.self_ns), group->cost.self_ns, all_ns);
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

// Returns how much that was.
static uint64_t leave_out_idling(const struct analysis *analysis, const bool *is_idle,
                                 groups_t *functions) {
    const struct profile *profile = analysis->profile;
    uint64_t *idling = zeroed(profile->functions.count, sizeof *idling), all = 0;
    for (const struct part *part = analysis->parts; part < analysis->parts + profile->nodes.count;
         part++) {
        if (part->node == NONE || part->thread == NONE || !is_idle[part->thread])
            continue;
        uint32_t function = analysis->tree.nodes.items[part->node].function;
        uint64_t ns = part_cost(part).self[METRIC_WAITING];
        if (function != NONE)
            idling[function] += ns;
        all += ns;
    }
    VEC_EACH (group, *functions)
        group->cost.self_ns -= MIN(idling[group->row], group->cost.self_ns);
    free(idling);
    return MIN(all, analysis->all.self_ns);
}

void print_boot_listing(struct report *report) {
    groups_t functions = groups_of(report->analysis, BY_FUNCTION);
    struct idle_threads idle = idle_threads_of(report->analysis, IDLE_SHARE);
    uint64_t idling = leave_out_idling(report->analysis, idle.is_idle, &functions);
    VEC_SORT(functions, by_elapsed_time);
    if (report->options.ascending)
        print_ascending(report, &functions);
    else
        print_descending(report, &functions, report->analysis->all.self_ns - idling);
    if (idle.count)
        print_prose(&report->screen, STYLE_DIM, "",
                    "Left out: %s of waiting by %s idle threads. --thread shows any of them.",
                    duration_text((double)idling).text, count_text(idle.count).text);
    free(idle.is_idle);
    VEC_FREE(functions);
}
