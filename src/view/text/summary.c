#include "view/text/summary.h"

#include "view/heap/heap.h"
#include "view/locks/locks.h"
#include "view/text/report.h"

#include <string.h>

enum { SUMMARY_ROWS = 10, SLOW_CALL_ROWS = 3, HEAP_AND_LOCK_ROWS = 3 };

static void print_costliest(struct report *report) {
    print_heap(report, HEAP_AND_LOCK_ROWS);
    print_locks(report, HEAP_AND_LOCK_ROWS);
    print_costs(report, BY_FUNCTION, SUMMARY_ROWS);
    report->options.limit = SUMMARY_ROWS;
    print_lines(report);
    print_own_meters(report);
    report->options.limit = SLOW_CALL_ROWS;
    print_waits(report);
    print_latencies(report);
    print_slowest(report);
}

static void print_startup(struct report *report) {
    print_waterfall(report);
    print_boot_listing(report);
}

// Standard error is unbuffered, so the text is gathered and written at once.
static void summarise(FILE *out, const struct profile *profile, const char *path,
                      struct report_options options, void (*print_tables)(struct report *)) {
    struct analysis analysis;
    struct report report = {&analysis, screen_of(out), options, 0};
    char *text = NULL;
    size_t size = 0;
    if (!(report.screen.out = open_memstream(&text, &size)))
        return;
    analysis_build(&analysis, profile, NULL);
    report.screen.started = true; // the program's own output stands above
    print_overview(&report);
    print_tables(&report);
    print_notes(&report);
    bool usual = strcmp(path, DEFAULT_PROFILE) == 0;
    fputc('\n', report.screen.out);
    if (strcmp(path, "/dev/null") != 0)
        print_prose(&report.screen, STYLE_PLAIN, "", "Saved as %s. Next: tare report --tree%s%s",
                    path, usual ? "" : " ", usual ? "" : path);
    fclose(report.screen.out);
    fwrite(text, 1, size, out);
    free(text);
    analysis_free(&analysis);
}

void report_summary(FILE *out, const struct profile *profile, const char *path) {
    summarise(out, profile, path, (struct report_options){0}, print_costliest);
}

void report_startup(FILE *out, const struct profile *profile, const char *path, size_t limit,
                    bool ascending) {
    summarise(out, profile, path, (struct report_options){.limit = limit, .ascending = ascending},
              print_startup);
}
