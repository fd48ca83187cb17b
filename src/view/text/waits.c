// Where threads waited, and for what.
#include "view/text/cells.h"

static void add_wait(struct table *table, uint64_t ns, uint64_t all, const char *cause,
                     char *path) {
    cells_share(table, "", ns, all);
    table_word(table, duration_text((double)ns));
    table_cell(table, STYLE_PLAIN, "%s", cause);
    cell_label(table, STYLE_PLAIN, path);
}

void print_waits(struct report *report) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 1},
        {.title = "waiting"},
        {"for", .left = true},
        {"call path", .left = true, .shrinks = true},
    };
    static const char *const causes[OS_STATES] = {[OS_LOCK] = "a lock", "I/O", "sleep", "other"};
    waits_t waits = waits_of(report->analysis);
    uint64_t all = 0, for_a_cpu = 0, least = report->analysis->all.self_ns / 200;
    VEC_EACH (wait, waits) {
        all += wait->ns;
        for_a_cpu += causes[wait->state] ? 0 : wait->ns;
    }
    size_t limit = report->options.limit, rows = 0;
    struct table table = TABLE_OF(columns);
    VEC_EACH (wait, waits)
        if (causes[wait->state] && (!limit || (wait->ns >= least && rows++ < limit)))
            add_wait(&table, wait->ns, all, causes[wait->state], path_label(report, wait->node));
    // That wait is the machine's doing, and strikes whichever path is running.
    if (for_a_cpu > 10 * least)
        add_wait(&table, for_a_cpu, all, "a CPU",
                 text_of("any: other threads or programs had the CPUs"));
    if (table.cells.count)
        print_heading(&report->screen, "Where threads waited", NULL);
    table_print(&table, &report->screen);
    VEC_FREE(waits);
}
