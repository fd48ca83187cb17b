#include "view/text/diff.h"

#include "names/names.h"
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

static struct word time_text(uint64_t ns) {
    return duration_text((double)ns);
}

static void cell_change(struct table *table, struct word (*text)(uint64_t), uint64_t old,
                        uint64_t new) {
    if (old == new)
        table_cell(table, STYLE_DIM, "0");
    else if (new > old)
        table_cell(table, STYLE_BAD, "+%s", text(new - old).text);
    else
        table_cell(table, STYLE_GOOD, "-%s", text(old - new).text);
}

static void add_total(struct table *table, const char *name, struct word (*text)(uint64_t),
                      uint64_t old, uint64_t new) {
    if (!old && !new)
        return;
    table_cell(table, STYLE_PLAIN, "%s", name);
    table_word(table, text(old));
    table_word(table, text(new));
    cell_change(table, text, old, new);
    table_word(table, growth_text((double)old, (double)new));
}

static bool is_counted(const struct diff *diff) {
    return !diff->analysis[OLD]->profile->uncounted && !diff->analysis[NEW]->profile->uncounted;
}

void print_diff_totals(struct screen *screen, const struct diff *diff) {
    static const struct column columns[] = {
        {"", .left = true}, {.title = "old"}, {.title = "new"}, {.title = "change"}, {.title = ""}};
    const struct cost *old = &diff->analysis[OLD]->all, *new = &diff->analysis[NEW]->all;
    struct table table = TABLE_OF(columns);
    add_total(&table, "on a CPU", time_text, old->self_cpu_ns, new->self_cpu_ns);
    add_total(&table, "waiting", time_text, old->self_ns - old->self_cpu_ns,
              new->self_ns - new->self_cpu_ns);
    if (is_counted(diff))
        add_total(&table, "calls", count_text, old->calls, new->calls);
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
            count++ >= MOST_NAMED)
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
    if (diff->apart)
        print_prose(screen, STYLE_NOTE, "note: ",
                    "%s unnamed or ambiguous, and could not be paired; they count as appeared or "
                    "vanished.",
                    counted_text(diff->apart, "function is", "functions are").text);
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *profile = diff->analysis[side]->profile;
        if (!profile->complete || profile->lost_events)
            print_prose(screen, STYLE_NOTE, "note: ", "The %s profile is incomplete.",
                        side == OLD ? "old" : "new");
    }
}

static void add_change(struct table *table, const struct diff *diff, const struct change *change) {
    const struct cost *old = &change->cost[OLD], *new = &change->cost[NEW];
    cell_change(table, time_text, old->self_ns, new->self_ns);
    table_word(table, time_text(old->self_ns));
    table_word(table, time_text(new->self_ns));
    if (is_counted(diff)) {
        cell_change(table, count_text, old->calls, new->calls);
        table_word(table, count_text(old->calls));
        table_word(table, count_text(new->calls));
    } else {
        for (int i = 0; i < 3; i++)
            table_blank(table);
    }
    cell_label(table, STYLE_PLAIN, label_of(diff, change));
    table_cell(table, STYLE_DIM, "%s", change_cause(diff, change));
}

void print_diff_functions(struct screen *screen, const struct diff *diff, size_t limit) {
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
        changed += change->cost[OLD].self_ns != change->cost[NEW].self_ns ||
                   change->cost[OLD].calls != change->cost[NEW].calls;
    size_t shown = rows_within(changed, limit);
    for (size_t i = 0; i < shown; i++)
        add_change(&table, diff, &diff->changes.items[i]);
    print_heading(screen, shown ? "Functions by their change in time" : "No function changed",
                  shown ? "self is time in the function's own code, waiting included" : NULL);
    table_print(&table, screen);
    print_rest(screen, diff, shown, changed);
}

void print_diff_calls(struct screen *screen, const struct diff *diff, size_t limit) {
    static const struct column columns[] = {
        {.title = "Δ calls"},
        {"", .optional = 1},
        {"old", .optional = 3},
        {"new", .optional = 2},
        {"function", .left = true, .shrinks = true},
    };
    struct table table = TABLE_OF(columns);
    size_t changed = 0;
    VEC_EACH (change, diff->changes)
        changed += change->cost[OLD].calls != change->cost[NEW].calls;
    size_t shown = rows_within(changed, limit);
    for (size_t i = 0; i < shown; i++) {
        const struct change *change = &diff->changes.items[i];
        uint64_t old = change->cost[OLD].calls, new = change->cost[NEW].calls;
        cell_change(&table, count_text, old, new);
        table_word(&table, growth_text((double)old, (double)new));
        table_word(&table, count_text(old));
        table_word(&table, count_text(new));
        cell_label(&table, STYLE_PLAIN, label_of(diff, change));
    }
    print_heading(screen, shown ? "Functions by their change in calls" : "No count changed", NULL);
    table_print(&table, screen);
    print_rest(screen, diff, shown, changed);
}

static json_t *side_json(const struct cost *cost) {
    json_t *side = json_object();
    json_set_number(side, "calls", cost->calls);
    json_set_number(side, "self_ns", cost->self_ns);
    json_set_number(side, "self_cpu_ns", cost->self_cpu_ns);
    return side;
}

void print_diff_json(FILE *out, const struct diff *diff, size_t limit) {
    json_t *root = json_object();
    json_object_set_new(root, "old", side_json(&diff->analysis[OLD]->all));
    json_object_set_new(root, "new", side_json(&diff->analysis[NEW]->all));
    json_set_number(root, "unpaired", diff->apart);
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
        json_set_text(row, "cause", change_cause(diff, change));
        json_object_set_new(row, "old", side_json(&change->cost[OLD]));
        json_object_set_new(row, "new", side_json(&change->cost[NEW]));
        free(name);
        free(symbol);
    }
    json_print(root, out, JSON_INDENT(1));
    fputc('\n', out);
}
