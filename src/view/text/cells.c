#include "view/text/cells.h"

#include "names/demangle.h"
#include "names/names.h"
#include "profile/labels.h"
#include "view/folded_names.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 10,
    ENOUGH_SAMPLES = 25, // the standard error of n samples is 1/sqrt(n) of the figure
    LONGEST_PATH = 64,
};

static const uint64_t MILLISECOND = 1000000, SECOND = 1000000000;

char *function_label(const struct report *report, uint32_t function) {
    char *unnamed = function == NONE ? NULL : unnamed_label(report->analysis->profile, function);
    if (unnamed)
        return unnamed;
    const char *symbol = analysis_name(report->analysis, function, false);
    return looks_mangled(symbol) && !report->options.full_names
               ? name_brief(symbol)
               : text_of("%s", analysis_name(report->analysis, function, true));
}

char *marked_function_label(struct report *report, uint32_t function) {
    char *label = function_label(report, function);
    if (function != NONE && folded_names(report->analysis->profile, function)) {
        report->marks |= MARK_FOLDED;
        text_append(&label, " ≡");
    }
    return label;
}

char *path_label(const struct report *report, uint32_t node) {
    const struct tree_node *nodes = report->analysis->tree.nodes.items;
    if (!node)
        return text_of("[outside probed functions]");
    char *path = function_label(report, nodes[node].function);
    for (size_t length = 1; (node = nodes[node].parent) && length <= LONGEST_PATH; length++) {
        char *name = length < LONGEST_PATH ? function_label(report, nodes[node].function) : NULL;
        char *longer = text_of("%s" PATH_STEP "%s", name ? name : "…", path);
        free(name);
        free(path);
        path = longer;
    }
    return path;
}

char *source_label(const char *file, uint32_t line) {
    return file && line ? text_of("%s:%u", file_name(file), line)
                        : text_of("%s", file ? file_name(file) : "");
}

void cell_label(struct table *table, enum style style, char *label) {
    table_cell(table, style, "%s", label);
    free(label);
}

void cell_time(const struct report *report, struct table *table, uint64_t ns) {
    uint64_t whole = report->analysis->all.self_ns;
    enum style style = ns ? STYLE_PLAIN : STYLE_DIM;
    if (report->analysis->profile->clock == PROFILE_TICKS && ns < MILLISECOND) {
        table_cell(table, style, "%s", duration_text((double)ns).text);
    } else if (whole < 100 * SECOND) {
        uint64_t tenths = (ns + MILLISECOND / 20) / (MILLISECOND / 10);
        table_cell(table, style, "%s.%" PRIu64 " ms", count_text(tenths / 10).text, tenths % 10);
    } else {
        table_cell(table, style, "%.3f s", (double)ns / (double)SECOND);
    }
}

struct word metric_text(enum metric metric, uint64_t value) {
    enum metric_unit unit = metric_descriptions[metric].unit;
    return unit == UNIT_NANOSECONDS ? duration_text((double)value)
           : unit == UNIT_BYTES     ? bytes_text(value)
                                    : count_text(value);
}

static bool shows_time(const struct report *report) {
    return metric_descriptions[report_metric(report)].unit == UNIT_NANOSECONDS;
}

void cell_figure(const struct report *report, struct table *table, uint64_t value) {
    if (shows_time(report))
        cell_time(report, table, value);
    else
        table_cell(table, value ? STYLE_PLAIN : STYLE_DIM, "%s",
                   metric_text(report_metric(report), value).text);
}

void cell_figure_per_call(const struct report *report, struct table *table, uint64_t value,
                          uint64_t calls) {
    if (shows_time(report) || !calls || !value)
        cell_per_call(table, value, calls);
    else if (metric_descriptions[report_metric(report)].unit == UNIT_BYTES && value >= 10 * calls)
        table_word(table, bytes_text(value / calls));
    else
        table_cell(table, STYLE_PLAIN, "%.2f", (double)value / (double)calls);
}

const char *figure_mark(struct report *report, uint64_t value) {
    enum metric metric = report_metric(report);
    return metric == METRIC_CPU || metric == METRIC_TIME ? doubt_mark(report, value) : "";
}

bool waiting_matters(const struct analysis *analysis) {
    return analysis->all.self_ns - analysis->all.self_cpu_ns > analysis->all.self_ns / 100;
}

void cell_waiting(const struct report *report, struct table *table, uint64_t ns) {
    if (ns && waiting_matters(report->analysis))
        table_word(table, duration_text((double)ns));
    else
        table_blank(table);
}

void cell_calls(struct report *report, struct table *table, uint64_t calls, uint32_t function) {
    const struct profile *profile = report->analysis->profile;
    uint32_t flags = function == NONE ? 0 : profile->functions.items[function].flags;
    if (!calls_are_known(report->analysis, calls, function)) {
        table_blank(table);
        return;
    }
    report->marks |= (flags & FUNCTION_INLINED ? MARK_INLINED : 0) |
                     (flags & FUNCTION_UNCOUNTED ? MARK_UNCOUNTED : 0);
    table_cell(table, STYLE_PLAIN, "%s%s",
               flags & (FUNCTION_INLINED | FUNCTION_UNCOUNTED) ? "≥" : "", count_text(calls).text);
}

void cell_cost_calls(struct report *report, struct table *table, const struct cost *cost,
                     uint32_t function) {
    if (cost_calls_known(report->analysis, cost, function))
        cell_calls(report, table, cost->calls, function);
    else
        table_blank(table);
}

void cell_per_call(struct table *table, uint64_t ns, uint64_t calls) {
    if (calls && ns)
        table_word(table, duration_text((double)ns / (double)calls));
    else
        table_blank(table);
}

void cells_share(struct table *table, const char *mark, uint64_t part, uint64_t all) {
    table_cell(table, *mark ? STYLE_DIM : STYLE_BOLD, "%s%s", mark, share_text(part, all).text);
    table_cell(table, STYLE_BAR, "%s", bar_text(part, all, BAR_WIDTH).text);
}

const char *samples_mark(struct report *report, double samples) {
    if (samples >= ENOUGH_SAMPLES)
        return "";
    report->marks |= MARK_FEW_SAMPLES;
    return "~";
}

const char *doubt_mark(struct report *report, uint64_t cpu_ns) {
    const struct analysis *analysis = report->analysis;
    if (analysis->profile->clock == PROFILE_TICKS)
        return "";
    return samples_mark(report, share_of(cpu_ns, analysis->all.self_cpu_ns) *
                                    (double)analysis->all.samples);
}
