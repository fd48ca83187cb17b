// The functions that have no probe, and why.
#include "names/names.h"
#include "view/text/cells.h"

size_t print_skipped(struct report *report) {
    static const struct column columns[] = {
        {"function", .left = true, .shrinks = true},
        {"module", .left = true, .shrinks = true, .optional = 1},
        {"reason", .left = true, .shrinks = true},
    };
    const struct profile *profile = report->analysis->profile;
    struct table table = TABLE_OF(columns);
    size_t count = 0, limit = report->options.limit;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (!function->skipped || (count++ >= limit && limit))
            continue;
        cell_label(&table, STYLE_PLAIN, function_label(report, i));
        table_cell(&table, STYLE_DIM, "%s", module_name(profile, function->module));
        table_cell(&table, STYLE_PLAIN, "%s", function->skipped);
    }
    if (count)
        print_heading(&report->screen, "Functions without a probe",
                      "Their calls are not counted, and their time is part of their callers'.");
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, count, limit);
    return count;
}
