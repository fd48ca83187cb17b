#include "view/text/slow_calls.h"

#include "base/compare.h"
#include "base/now.h"
#include "profile/call_trees.h"
#include "view/text/cells.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    DEEPEST_INDENT = 16,
    COUNT_WEIGHT = 10, // a path's extra calls must be this many times the threshold to earn a row
    STANDS_OUT = 10,   // the percentage of the call that a function must add by itself
};

static void print_when_and_where(struct report *report, const struct slow_call *call,
                                 const struct call_detail *detail) {
    const struct profile *profile = report->analysis->profile;
    time_t seconds = (time_t)(detail->unix_ns / SECOND);
    struct tm local;
    char day[64], zone[64];
    if (call->detail && localtime_r(&seconds, &local) &&
        strftime(day, sizeof day, "%F %T", &local) && strftime(zone, sizeof zone, "%Z", &local))
        print_prose(&report->screen, STYLE_PLAIN, "  began    ",
                    "%s.%06" PRIu64 " %s, %.6f s into the recording", day,
                    detail->unix_ns % SECOND / MICROSECOND, zone, (double)call->start_ns / SECOND);
    if (call->thread != NONE) {
        const struct thread *thread = &profile->threads.items[call->thread];
        char *process = group_name(report->analysis, BY_PROCESS, thread->process);
        print_prose(&report->screen, STYLE_PLAIN, "  process  ", "%s, thread %u", process,
                    thread->tid);
        free(process);
    }
    char *path = path_label(report, call->node);
    print_prose(&report->screen, STYLE_PLAIN, "  path     ", "%s", path);
    free(path);
}

char *argument_text(const struct call_argument *argument) {
    double real;
    memcpy(&real, &argument->value, sizeof real);
    return argument->kind == ARGUMENT_STRING     ? text_of("\"%s\"", argument->text)
           : argument->kind == ARGUMENT_REAL     ? text_of("%.15g", real)
           : argument->kind == ARGUMENT_SIGNED   ? text_of("%" PRId64, (int64_t)argument->value)
           : argument->kind == ARGUMENT_UNSIGNED ? text_of("%" PRIu64, argument->value)
                                                 : text_of("0x%" PRIx64, argument->value);
}

static void print_arguments(struct report *report, const struct call_detail *detail) {
    VEC_EACH (argument, detail->arguments) {
        char *value = argument_text(argument);
        print_prose(&report->screen, STYLE_PLAIN,
                    argument == detail->arguments.items ? "  given    " : "           ", "%s = %s",
                    argument->name, value);
        free(value);
    }
}

static void print_states(struct report *report, const struct slow_call *call,
                         const struct call_detail *detail) {
    static const char *const phrases[OS_STATES] = {
        "on a CPU", "waiting for a CPU", "waiting for a lock", "waiting for I/O",
        "asleep",   "in other waits"};
    char *text = text_of("%s", "");
    uint64_t seen = 0;
    VEC_EACH (state, detail->states) {
        seen += state->ns;
        if (state->ns > call->ns / 100)
            text_append(&text, "%s%s %s", *text ? ", " : "", duration_text((double)state->ns).text,
                        phrases[state->state]);
    }
    if (seen < call->ns - call->ns / 10)
        text_append(&text, "%s%s that no sample saw", *text ? ", " : "",
                    duration_text((double)(call->ns - seen)).text);
    if (call->detail && *text)
        print_prose(&report->screen, STYLE_PLAIN, "  spent    ", "%s", text);
    free(text);
}

struct listing {
    struct report *report;
    const struct slow_call *call;
    struct call_tree tree;
    struct table table;
};

struct step {
    uint32_t parent, row;
    double ns, calls; // for sorting
    size_t level;
    bool only; // child of its parent that is shown
};

typedef VEC(struct step) steps_t;

// A short call has few samples, so calls beyond the typical earn a path its row too.
static bool is_shown(const struct listing *listing, const struct call_row *row) {
    double least = listing->report->options.threshold / 100;
    return row->own.total_ns >= least * (double)listing->call->ns ||
           row->own.calls_within - row->typical.calls_within >=
               least * COUNT_WEIGHT * listing->tree.rows.items->own.calls_within;
}

static void cell_mean(struct table *table, double calls) {
    if (calls < 100 && calls != (double)(int)calls)
        table_cell(table, STYLE_DIM, "%.*f", calls < 1 ? 2 : 1, calls);
    else
        table_cell(table, STYLE_DIM, "%s", count_text((uint64_t)MIN(calls + 0.5, 1e18)).text);
}

static void add_row(struct listing *listing, const struct step *step) {
    const struct call_row *row = &listing->tree.rows.items[step->row];
    const struct tree_node *node = &listing->report->analysis->tree.nodes.items[row->node];
    struct table *table = &listing->table;
    bool stands_out =
        listing->tree.typical_count &&
        row->own.self_ns - row->typical.self_ns > (double)listing->call->ns * STANDS_OUT / 100;
    uint64_t ns = (uint64_t)MIN(row->own.total_ns, 1e18);
    cells_share(table, "", ns, listing->call->ns);
    table_cell(table, STYLE_PLAIN, "%s", ns ? duration_text(row->own.total_ns).text : "");
    table_cell(table, STYLE_DIM, "%s",
               row->typical.total_ns >= 1 ? duration_text(row->typical.total_ns).text : "");
    table_cell(table, STYLE_PLAIN, "%s",
               row->own.calls > 0 ? count_text((uint64_t)MIN(row->own.calls, 1e18)).text : "");
    if (listing->tree.typical_count && row->own.calls > 0)
        cell_mean(table, row->typical.calls);
    else
        table_blank(table);
    table_cell(table, STYLE_BAD, "%s", stands_out ? "▶" : "");
    char *indent = text_of("%*s%s", (int)MIN(step->level, DEEPEST_INDENT) * 2, "",
                           step->only ? "↳ " : ""),
         *name = function_label(listing->report, node->function);
    table_indented(table, stands_out ? STYLE_BOLD : STYLE_PLAIN, indent, name);
    free(name);
    free(indent);
}

static int by_parent_then_cheapest(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (a->ns != b->ns)
        return a->ns < b->ns ? -1 : 1;
    return a->calls != b->calls ? (a->calls < b->calls ? -1 : 1) : descending(a->row, b->row);
}

// Depth first, the costliest child first. An only child is not indented further.
static void add_rows(struct listing *listing) {
    steps_t shown = {0}, pending = {0};
    VEC_EACH (row, listing->tree.rows)
        if (row->parent != NONE && is_shown(listing, row))
            VEC_PUSH(shown, (struct step){row->parent, (uint32_t)(row - listing->tree.rows.items),
                                          row->own.total_ns, .calls = row->own.calls_within});
    VEC_SORT(shown, by_parent_then_cheapest);
    size_t *first_child = zeroed(listing->tree.rows.count + 1, sizeof *first_child);
    for (size_t row = 0, at = 0; row <= listing->tree.rows.count; row++) {
        while (at < shown.count && shown.items[at].parent < row)
            at++;
        first_child[row] = at;
    }
    VEC_PUSH(pending, (struct step){0});
    while (pending.count) {
        struct step step = pending.items[--pending.count];
        add_row(listing, &step);
        size_t first = first_child[step.row], end = first_child[step.row + 1];
        for (size_t i = first; i < end && i < shown.count; i++) {
            struct step child = shown.items[i];
            child.only = end - first == 1;
            child.level = step.level + (child.only ? 0U : 1U + step.only);
            VEC_PUSH(pending, child);
        }
    }
    free(first_child);
    VEC_FREE(shown);
    VEC_FREE(pending);
}

static void print_call(struct report *report, const struct slow_call *call, size_t rank) {
    static const struct column columns[] = {
        {.title = "share"}, {"", .left = true, .optional = 2},
        {.title = "took"},  {"typical", .optional = 1},
        {.title = "calls"}, {.title = "typical"},
        {"", .left = true}, {"function", .left = true, .shrinks = true},
    };
    const struct analysis *analysis = report->analysis;
    const struct call_detail *detail = call_detail_of(analysis->profile, call);
    char *name = function_label(report, analysis->tree.nodes.items[call->node].function);
    char *title = text_of("Slow call %zu: %s %s %s", rank, name,
                          call->unfinished ? "had not returned after" : "took",
                          duration_text((double)call->ns).text);
    print_heading(&report->screen, title, NULL);
    free(title);
    free(name);
    print_when_and_where(report, call, detail);
    print_arguments(report, detail);
    print_states(report, call, detail);
    struct listing listing = {report, call, call_tree_of(analysis, call), TABLE_OF(columns)};
    if (!listing.tree.rows.count) {
        print_prose(&report->screen, STYLE_DIM, "  ", "The profile has no tree for this call.");
        return;
    }
    add_rows(&listing);
    fputc('\n', report->screen.out);
    table_print(&listing.table, &report->screen);
    VEC_FREE(listing.tree.rows);
}

void print_inside_slowest(struct report *report, size_t count) {
    slow_calls_t calls = slow_calls_of(report->analysis);
    for (size_t i = 0; i < rows_within(calls.count, count); i++)
        print_call(report, &calls.items[i], i + 1);
    if (!calls.count)
        print_heading(&report->screen, "No timed calls", "'--time FUNCTION' records them.");
    else if (calls.items->detail)
        print_prose(
            &report->screen, STYLE_DIM, "",
            "Typical is the mean of the other calls by the same path, and ▶ marks where "
            "the extra time went. Counts are exact%s. --threshold 0 shows every path.",
            report->analysis->profile->clock == PROFILE_TICKS
                ? ""
                : "; times inside a call are sampled, unless it is recorded with --clock ticks");
    VEC_FREE(calls);
}
