#include "view/text/diff.h"

#include "names/names.h"
#include "profile/labels.h"
#include "view/json/values.h"
#include "view/text/cells.h"

enum { MOST_NAMED = 8 };

struct word growth_text(double old, double new) {
    struct word word = {0};
    if (old > 0 && new >= 10 * old)
        snprintf(word.text, sizeof word.text, "×%.0f", new / old);
    else if (old > 0)
        snprintf(word.text, sizeof word.text, "%+.1f%%", 100 * (new / old - 1));
    return word;
}

static void cell_change(struct table *table, enum metric metric, uint64_t old, uint64_t new) {
    if (old == new)
        table_cell(table, STYLE_DIM, "0");
    else if (new > old)
        table_cell(table, STYLE_BAD, "+%s", metric_text(metric, new - old).text);
    else
        table_cell(table, STYLE_GOOD, "-%s", metric_text(metric, old - new).text);
}

static bool both_have(const struct diff *diff, enum metric metric) {
    return profile_has_metric(diff->analysis[OLD]->profile, metric) &&
           profile_has_metric(diff->analysis[NEW]->profile, metric);
}

static void add_total(struct table *table, const struct diff *diff, const char *name,
                      enum metric metric) {
    uint64_t old = diff->analysis[OLD]->all.self[metric],
             new = diff->analysis[NEW]->all.self[metric];
    if ((!old && !new) || !both_have(diff, metric))
        return;
    table_cell(table, STYLE_PLAIN, "%s", name);
    table_word(table, metric_text(metric, old));
    table_word(table, metric_text(metric, new));
    cell_change(table, metric, old, new);
    table_word(table, growth_text((double)old, (double)new));
}

void print_diff_totals(struct screen *screen, const struct diff *diff) {
    static const struct column columns[] = {
        {"", .left = true}, {.title = "old"}, {.title = "new"}, {.title = "change"}, {.title = ""}};
    struct table table = TABLE_OF(columns);
    add_total(&table, diff, "on a CPU", METRIC_CPU);
    add_total(&table, diff, "waiting", METRIC_WAITING);
    add_total(&table, diff, "calls", METRIC_CALLS);
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        add_total(&table, diff, metric_descriptions[metric].title, metric);
    table_print(&table, screen);
}

static const struct function *function_of(const struct diff *diff, const struct change *change) {
    enum side side = naming_side(change);
    return &diff->analysis[side]->profile->functions.items[change->function[side]];
}

static const char *symbol_of(const struct diff *diff, const struct change *change) {
    enum side side = naming_side(change);
    return diff->analysis[side]->functions[change->function[side]].symbol;
}

static char *label_of(const struct diff *diff, const struct change *change) {
    enum side side = naming_side(change);
    char *unnamed = unnamed_label(diff->analysis[side]->profile, change->function[side]);
    if (unnamed)
        return unnamed;
    char *symbol = symbol_without_suffix(symbol_of(diff, change)), *label = name_brief(symbol);
    free(symbol);
    return label;
}

// Those that the table's limit would otherwise hide.
static void print_one_sided(struct screen *screen, const struct diff *diff, size_t shown,
                            enum side missing) {
    char *names = text_of("%s", "");
    size_t count = 0;
    for (size_t i = shown; i < diff->changes.count; i++) {
        const struct change *change = &diff->changes.items[i];
        if (change->function[missing] != NONE || !function_of(diff, change)->symbol ||
            !cause_is_real(change->cause) || count++ >= MOST_NAMED)
            continue;
        char *label = label_of(diff, change);
        text_append(&names, "%s%s", *names ? ", " : "", label);
        free(label);
    }
    const char *label = missing == OLD ? "Also appeared: " : "Also vanished: ";
    if (count > MOST_NAMED)
        print_prose(screen, STYLE_PLAIN, label, "%s and %zu more", names, count - MOST_NAMED);
    else if (count)
        print_prose(screen, STYLE_PLAIN, label, "%s", names);
    free(names);
}

static void print_rest(struct screen *screen, const struct diff *diff, size_t shown,
                       size_t changed) {
    if (shown < changed)
        print_prose(screen, STYLE_DIM, "", "… and %s more; --limit 0 lists all",
                    count_text(changed - shown).text);
    print_one_sided(screen, diff, shown, OLD);
    print_one_sided(screen, diff, shown, NEW);
    notes_t notes = diff_notes(diff);
    VEC_EACH (note, notes)
        print_prose(screen, STYLE_NOTE, "note: ", "%s", *note);
    notes_free(&notes);
}

static bool is_of_time(const struct diff *diff) {
    return diff->metric == METRIC_TIME || diff->metric == METRIC_CPU;
}

// One metric stands for each kind of gap.
static void note_gaps(notes_t *notes, const struct diff *diff, enum side side) {
    static const struct {
        enum metric metric;
        const char *figures;
    } kinds[] = {{METRIC_CALLS, "call counts"},
                 {METRIC_ALLOCATIONS, "figures for the heap"},
                 {METRIC_CONTENDED, "figures for locks"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct gap *gap = profile_gap(diff->analysis[side]->profile, kinds[i].metric);
        if (gap && both_have(diff, kinds[i].metric))
            NOTE(notes, "The %s profile's %s are too low, since %s.", side == OLD ? "old" : "new",
                 kinds[i].figures, gap->cause);
    }
}

notes_t diff_notes(const struct diff *diff) {
    notes_t notes = {0};
    if (is_of_time(diff) && diff->run_ratio != 1)
        NOTE(&notes,
             "The typical function's time changed by %s. The machine or the build can do that to a "
             "whole run, so no function is blamed for it; 'tare compare' tells which it was.",
             growth_text(1, diff->run_ratio).text);
    if (diff->apart)
        NOTE(&notes,
             "%s unnamed or ambiguous, and could not be paired; they count as appeared or "
             "vanished.",
             counted_text(diff->apart, "function is", "functions are").text);
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *profile = diff->analysis[side]->profile;
        if (!profile->complete || profile->lost_events)
            NOTE(&notes, "The %s profile is incomplete.", side == OLD ? "old" : "new");
        note_gaps(&notes, diff, side);
    }
    uint32_t old = diff->analysis[OLD]->profile->sample_sources,
             new = diff->analysis[NEW]->profile->sample_sources;
    if (is_of_time(diff) && old != new)
        NOTE(&notes,
             "The two were sampled in different ways, which can move time between functions.");
    return notes;
}

static bool change_calls_known(const struct diff *diff, const struct change *change) {
    for (enum side side = OLD; side < SIDES; side++)
        if (change->function[side] != NONE &&
            !cost_calls_known(diff->analysis[side], &change->cost[side], change->function[side]))
            return false;
    return both_have(diff, METRIC_CALLS);
}

static void cells_both(struct table *table, const struct change *change, enum metric metric) {
    cell_change(table, metric, change->cost[OLD].self[metric], change->cost[NEW].self[metric]);
    for (enum side side = OLD; side < SIDES; side++)
        table_word(table, metric_text(metric, change->cost[side].self[metric]));
}

static void add_change(struct table *table, const struct diff *diff, const struct change *change) {
    cells_both(table, change, diff->metric);
    if (change_calls_known(diff, change)) {
        cells_both(table, change, METRIC_CALLS);
    } else {
        for (int i = 0; i < 3; i++)
            table_blank(table);
    }
    cell_label(table, STYLE_PLAIN, label_of(diff, change));
    table_cell(table, cause_is_real(change->cause) ? STYLE_PLAIN : STYLE_DIM, "%s",
               cause_text(change->cause));
}

static void print_times(struct screen *screen, const struct diff *diff, size_t limit) {
    static const struct column columns[] = {
        {.title = "Δ self"},
        {"old", .optional = 2},
        {"new", .optional = 1},
        {.title = "Δ calls"},
        {"old", .optional = 4},
        {"new", .optional = 3},
        {"function", .left = true, .shrinks = true},
        {"why", .left = true},
    };
    struct table table = TABLE_OF(columns);
    size_t changed = 0;
    VEC_EACH (change, diff->changes)
        changed += change->cost[OLD].self[diff->metric] != change->cost[NEW].self[diff->metric] ||
                   change->cost[OLD].calls != change->cost[NEW].calls;
    size_t shown = rows_within(changed, limit);
    for (size_t i = 0; i < shown; i++)
        add_change(&table, diff, &diff->changes.items[i]);
    print_heading(screen, shown ? "Functions by their change in time" : "No function changed",
                  !shown ? NULL
                  : diff->metric == METRIC_CPU
                      ? "self is time on a CPU in the function's own code"
                      : "self is time in the function's own code, waiting included");
    table_print(&table, screen);
    print_rest(screen, diff, shown, changed);
}

static void print_figures(struct screen *screen, const struct diff *diff, size_t limit) {
    enum metric metric = diff->metric;
    char *change_title = text_of("Δ %s", metric_names[metric]);
    char *title = text_of("Functions by their change in %s", metric_descriptions[metric].title);
    const struct column columns[] = {
        {.title = change_title},
        {"", .optional = 1},
        {"old", .optional = 3},
        {"new", .optional = 2},
        {"function", .left = true, .shrinks = true},
    };
    struct table table = TABLE_OF(columns);
    size_t changed = 0;
    VEC_EACH (change, diff->changes)
        changed += change->cost[OLD].self[metric] != change->cost[NEW].self[metric];
    size_t shown = rows_within(changed, limit);
    for (size_t i = 0; i < shown; i++) {
        const struct change *change = &diff->changes.items[i];
        uint64_t old = change->cost[OLD].self[metric], new = change->cost[NEW].self[metric];
        cell_change(&table, metric, old, new);
        table_word(&table, growth_text((double)old, (double)new));
        table_word(&table, metric_text(metric, old));
        table_word(&table, metric_text(metric, new));
        cell_label(&table, STYLE_PLAIN, label_of(diff, change));
    }
    print_heading(screen, shown ? title : "No count changed", NULL);
    table_print(&table, screen);
    print_rest(screen, diff, shown, changed);
    free(title);
    free(change_title);
}

void print_diff_functions(struct screen *screen, const struct diff *diff, size_t limit) {
    (is_of_time(diff) ? print_times : print_figures)(screen, diff, limit);
}

static json_t *side_json(const struct diff *diff, const struct cost *cost) {
    json_t *side = json_object();
    json_set_number(side, "calls", cost->calls);
    json_set_number(side, "self_ns", cost->self_ns);
    json_set_number(side, "self_cpu_ns", cost->self_cpu_ns);
    if (cost->uncounted)
        json_object_set_new(side, "uncounted", json_true());
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        if (both_have(diff, metric))
            json_set_number(side, metric_names[metric], cost->self[metric]);
    return side;
}

void print_diff_json(FILE *out, const struct diff *diff, size_t limit) {
    json_t *root = json_object();
    json_object_set_new(root, "old", side_json(diff, &diff->analysis[OLD]->all));
    json_object_set_new(root, "new", side_json(diff, &diff->analysis[NEW]->all));
    json_set_number(root, "unpaired", diff->apart);
    if (diff->run_ratio != 1)
        json_object_set_new(root, "run_ratio", json_real(diff->run_ratio));
    json_object_set_new(root, "notes", json_array());
    notes_t notes = diff_notes(diff);
    VEC_EACH (note, notes)
        json_array_append_new(json_object_get(root, "notes"), json_text(*note));
    notes_free(&notes);
    json_object_set_new(root, "functions", json_array());
    for (size_t i = 0; i < rows_within(diff->changes.count, limit); i++) {
        const struct change *change = &diff->changes.items[i];
        json_t *row = json_add_row(root, "functions");
        char *symbol = symbol_without_suffix(symbol_of(diff, change));
        char *name = name_demangled(symbol);
        json_set_text(row, "name", name);
        json_set_text(row, "symbol", symbol);
        json_set_text(row, "module",
                      module_name(diff->analysis[naming_side(change)]->profile,
                                  function_of(diff, change)->module));
        json_set_text(row, "cause", cause_text(change->cause));
        json_object_set_new(row, "old", side_json(diff, &change->cost[OLD]));
        json_object_set_new(row, "new", side_json(diff, &change->cost[NEW]));
        free(name);
        free(symbol);
    }
    json_print(root, out, JSON_INDENT(1));
    fputc('\n', out);
}
