// The call tree, from the top down or from the bottom up.
#include "profile/bottom_up.h"
#include "view/text/cells.h"

#include <string.h>
#include <sys/param.h>

enum { BOTTOM_UP_DEPTH = 8, DEEPEST_BOTTOM_UP = 200, MOST_LEVELS = 100, ROWS_AT_ONCE = 10000 };

// An only child is not indented further, so that a long chain of them stays on the screen.
enum branch { BRANCH_MIDDLE, BRANCH_LAST, BRANCH_ONLY };

struct step {
    uint32_t node;
    size_t level; // of indentation
    enum branch branch;
};

struct walk {
    struct report *report;
    const struct tree *tree;
    bool top_down;
    VEC(struct step) pending;
    VEC(bool) continues; // by level: whether that ancestor has siblings still to come
    size_t hidden;
    struct table table;
};

bool node_is_shown(const struct report *report, const struct tree_node *node) {
    enum metric metric = report_metric(report);
    const struct cost own = node_cost(node), *cost = &own, *all = &report->analysis->all;
    if (report->options.depth && node->depth > report->options.depth)
        return false;
    double least = report->options.threshold / 100;
    if (report->options.has_metric)
        return share_of(cost->total[metric], all->self[metric]) >= least;
    // Where there are no samples at all, calls are all there is to go by.
    return share_of(cost->total[METRIC_CPU], all->self[METRIC_CPU]) >= least || !all->self_ns ||
           share_of(cost->total[METRIC_WAITING], all->self_ns) >= least;
}

static void queue_children(struct walk *walk, struct step parent) {
    enum metric metric = report_metric(walk->report);
    groups_t children = {0};
    TREE_CHILDREN (child, walk->tree, parent.node) {
        const struct tree_node *node = &walk->tree->nodes.items[child];
        if (node_is_shown(walk->report, node))
            VEC_PUSH(children, (struct group){child, node_cost(node)});
        else
            walk->hidden += node->end - child;
    }
    groups_sort_by(&children, order_of_paths(walk->report), metric);
    bool only = children.count == 1;
    size_t level =
        !parent.node ? 0 : parent.level + !(only && parent.branch == BRANCH_ONLY && parent.level);
    for (size_t i = children.count; i-- > 0;) {
        enum branch branch = only                      ? BRANCH_ONLY
                             : i + 1 == children.count ? BRANCH_LAST
                                                       : BRANCH_MIDDLE;
        VEC_PUSH(walk->pending, (struct step){children.items[i].row, level, branch});
    }
    VEC_FREE(children);
}

// Beyond the levels that fit, the indentation starts again, after the number of those left out.
static char *indentation(const struct walk *walk, struct step step) {
    static const char *const branches[] = {"├ ", "└ ", "↳ "};
    size_t fitting = MIN(walk->report->screen.width / 6, MOST_LEVELS);
    size_t skipped = step.level ? (step.level - 1) / fitting * fitting : 0;
    char *indent = zeroed(fitting + 8, sizeof "│ "), *end = indent;
    if (skipped)
        end += sprintf(end, "+%zu ", skipped);
    for (size_t level = skipped + 1; level < step.level; level++)
        end = stpcpy(end, walk->continues.items[level] ? "│ " : "  ");
    stpcpy(end, step.level ? branches[step.branch] : "");
    return indent;
}

static void add_row(struct walk *walk, struct step step) {
    enum metric metric = report_metric(walk->report);
    const struct tree_node *node = &walk->tree->nodes.items[step.node];
    struct report *report = walk->report;
    struct table *table = &walk->table;
    const struct cost own = node_cost(node), *cost = &own;
    cells_share(table, figure_mark(report, cost->total[metric]), cost->total[metric],
                report->analysis->all.self[metric]);
    cell_figure(report, table, cost->total[metric]);
    if (walk->top_down)
        cell_figure(report, table, cost->self[metric]);
    else
        table_blank(table);
    cell_waiting(report, table, cost->total_ns - cost->total_cpu_ns);
    if (node->recorded && node->function != NONE)
        cell_cost_calls(report, table, cost, walk->top_down ? node->function : NONE);
    else
        table_blank(table);

    char *indent = indentation(walk, step), *name = marked_function_label(report, node->function);
    char *label = text_of("%s%s%s%s", name, node->flags & NODE_REENTRY ? " (recursive)" : "",
                          node->flags & NODE_CUT ? " (cut)" : "",
                          node->flags & NODE_CALLERS_UNKNOWN ? " (callers unknown)" : "");
    table_indented(table, node->recorded ? STYLE_PLAIN : STYLE_DIM, indent, label);
    free(label);
    free(name);
    free(indent);
}

static void print_nodes(struct report *report, const struct tree *tree, bool top_down) {
    const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 3},
        {top_down ? "total" : "self", .optional = 1},
        {"self", .optional = 2},
        {.title = "waiting"},
        {.title = "calls"},
        {"function", .left = true, .shrinks = true},
    };
    struct walk walk = {report, tree, top_down, .table = TABLE_OF(columns)};
    queue_children(&walk, (struct step){0});
    for (size_t rows = 1; walk.pending.count; rows++) {
        struct step step = walk.pending.items[--walk.pending.count];
        VEC_RESERVE(walk.continues, step.level + 1);
        walk.continues.items[step.level] = step.branch == BRANCH_MIDDLE;
        add_row(&walk, step);
        queue_children(&walk, step);
        if (rows % ROWS_AT_ONCE == 0)
            table_print(&walk.table, &report->screen);
    }
    table_print(&walk.table, &report->screen);
    if (walk.hidden && top_down)
        print_prose(&report->screen, STYLE_DIM, "",
                    "… and %s below %g%%%s; --threshold 0 shows all",
                    counted_text(walk.hidden, "path", "paths").text, report->options.threshold,
                    report->options.depth ? " or too deep" : "");
    VEC_FREE(walk.pending);
    VEC_FREE(walk.continues);
}

void print_tree(struct report *report) {
    enum metric metric = report_metric(report);
    char *explanation = text_of("total is %s, callees included; ↳ is called by the line above",
                                metric_descriptions[metric].title);
    print_heading(&report->screen, "Call tree", explanation);
    free(explanation);
    print_nodes(report, &report->analysis->tree, true);
}

static size_t bottom_up_depth(const struct report *report) {
    return report->options.depth ? MIN(report->options.depth, DEEPEST_BOTTOM_UP) : BOTTOM_UP_DEPTH;
}

struct tree bottom_up_tree(const struct report *report) {
    enum metric metric = report_metric(report);
    double least = (double)report->analysis->all.self[metric] * report->options.threshold / 100;
    // By default a path also stays for its waiting.
    enum metric kept_by = report->options.has_metric ? metric : METRIC_TIME;
    return tree_bottom_up(&report->analysis->tree, kept_by, least, bottom_up_depth(report));
}

void print_bottom_up(struct report *report) {
    enum metric metric = report_metric(report);
    struct tree turned = bottom_up_tree(report);
    char *explanation = text_of("each function's own %s and calls, split among its callers, to "
                                "--depth %zu and --threshold %g%%",
                                metric == METRIC_CPU ? "time" : metric_descriptions[metric].title,
                                bottom_up_depth(report), report->options.threshold);
    print_heading(&report->screen, "Callers, from the bottom up", explanation);
    print_nodes(report, &turned, false);
    free(explanation);
    tree_free(&turned);
}
