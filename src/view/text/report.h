// The text report, section by section. A section with nothing to show prints nothing.
#ifndef TARE_VIEW_TEXT_REPORT_H
#define TARE_VIEW_TEXT_REPORT_H

#include "profile/groups.h"
#include "view/text/table.h"

// What the reader asked to see.
struct report_options {
    enum grouping by;
    enum order order;
    size_t limit;     // rows in a table, or 0 for all
    size_t depth;     // levels in a tree, or 0 for all
    double threshold; // the percentage below which a tree leaves a path out
    bool ascending, full_names, system_shares;
    bool has_metric; // else self and total are time on a CPU
    enum metric metric;
    struct patterns source_folders; // see source_text_read
};

enum mark {
    MARK_FEW_SAMPLES = 1 << 0,
    MARK_INLINED = 1 << 1,
    MARK_FRAMELESS = 1 << 2,
    MARK_UNCOUNTED = 1 << 3,
    MARK_FOLDED = 1 << 4,
};

struct report {
    const struct analysis *analysis;
    struct screen screen;
    struct report_options options;
    unsigned marks; // those printed so far, which the notes then explain
};

static inline enum metric report_metric(const struct report *report) {
    return report->options.has_metric ? report->options.metric : METRIC_CPU;
}

// Trees, callers and callees show totals, so of the other orders only that by calls suits them.
static inline enum order order_of_paths(const struct report *report) {
    return report->options.order == ORDER_CALLS ? ORDER_CALLS : ORDER_TOTAL;
}

void print_overview(struct report *report);
// How much of the program has probes, as a phrase; to be freed.
char *coverage_text(const struct analysis *analysis);

void print_notes(struct report *report);
size_t print_skipped(struct report *report); // returns how many there are

void print_costs(struct report *report, enum grouping by, size_t limit);
void print_neighbours(struct report *report, const char *pattern, bool callers);

void print_tree(struct report *report);
void print_bottom_up(struct report *report);
bool node_is_shown(const struct report *report, const struct tree_node *node);
struct tree bottom_up_tree(const struct report *report);

void print_waits(struct report *report);
void print_lines(struct report *report);
void print_source(struct report *report, const char *pattern);
void print_disassembly(struct report *report, const char *pattern);

void print_latencies(struct report *report);
void print_slowest(struct report *report);

// What the program measured through tare.h, and the threads' states.
void print_own_meters(struct report *report);
void print_thread_states(struct report *report);

void print_spread(struct report *report);

void print_waterfall(struct report *report);
void print_boot_listing(struct report *report);

// Every section but the trees, in order, between the overview and the notes.
void print_everything(struct report *report);

#endif
