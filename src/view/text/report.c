#include "view/text/report.h"

#include "view/heap/heap.h"
#include "view/locks/locks.h"
#include "view/meters.h"
#include "view/text/cells.h"

enum { SIDE_TABLE_ROWS = 10 };

static bool has_several(const struct analysis *analysis, enum grouping by) {
    groups_t groups = groups_of(analysis, by);
    bool several = groups.count > 1;
    VEC_FREE(groups);
    return several;
}

static struct meter_view meter_view_of(struct report *report) {
    return (struct meter_view){&report->screen, report->analysis->profile, report->options.limit,
                               report->options.system_shares};
}

void print_own_meters(struct report *report) {
    struct meter_view view = meter_view_of(report);
    print_meters(&view, TARE_ALL);
}

void print_thread_states(struct report *report) {
    struct meter_view view = meter_view_of(report);
    print_kernel_states(&view);
}

void print_everything(struct report *report) {
    struct report_options asked = report->options;
    size_t side_rows = (asked.limit + 3) / 4; // there are many of these tables;
    print_waterfall(report);
    if (!asked.has_metric) {
        print_heap(report, side_rows);
        print_heap_details(report, side_rows);
        print_locks(report, side_rows);
    }
    print_costs(report, BY_FUNCTION, asked.limit);
    if (report->analysis->profile->sample_rows.count && asked.limit)
        report->options.limit = rows_within(SIDE_TABLE_ROWS, asked.limit);
    if (!asked.has_metric)
        print_lines(report);
    report->options.limit = asked.limit;
    print_own_meters(report);

    report->options.limit = asked.limit ? rows_within(SIDE_TABLE_ROWS, asked.limit) : 0;
    if (has_several(report->analysis, BY_MODULE))
        print_costs(report, BY_MODULE, report->options.limit);
    if (report->analysis->profile->processes.count > 1)
        print_costs(report, BY_PROCESS, report->options.limit);
    print_spread(report);
    if (report->analysis->profile->threads.count > 1)
        print_thread_states(report);
    print_waits(report);
    print_latencies(report);
    print_slowest(report);
    report->options.limit = asked.limit ? rows_within(SIDE_TABLE_ROWS / 2, asked.limit) : 0;
    print_skipped(report);
    report->options = asked;
}
