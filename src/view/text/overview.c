// The heading above the tables: what ran, for how long, and how much of it was seen.
#include "view/text/cells.h"

static void print_time(struct report *report) {
    const struct profile *profile = report->analysis->profile;
    const struct cost *all = &report->analysis->all;
    char *waiting = waiting_matters(report->analysis)
                        ? text_of(" and %s waiting",
                                  duration_text((double)(all->self_ns - all->self_cpu_ns)).text)
                        : NULL;
    uint64_t threads = 0;
    VEC_EACH (thread, profile->threads)
        threads += thread->summed ? thread->summed : 1;
    char *processes = profile->processes.count > 1
                          ? text_of(" of %s processes", count_text(profile->processes.count).text)
                          : NULL;
    print_prose(&report->screen, STYLE_PLAIN, "  time     ", "%s elapsed%s; %s %s%s in %s%s",
                duration_text((double)profile->wall_ns).text, profile->live ? " so far" : "",
                duration_text((double)all->self_cpu_ns).text,
                profile->clock == PROFILE_USER ? "in user mode" : "on a CPU",
                waiting ? waiting : "", counted_text(threads, "thread", "threads").text,
                processes ? processes : "");
    free(waiting);
    free(processes);
}

static void print_probes(struct report *report) {
    const struct analysis *analysis = report->analysis;
    uint64_t reached = 0, functions = analysis->coverage.functions,
             probed = analysis->coverage.probed;
    for (size_t i = 0; i < analysis->profile->functions.count; i++)
        reached += analysis->functions[i].cost.calls > 0;
    print_prose(&report->screen, STYLE_PLAIN, "  calls    ", "%s to %s",
                count_text(analysis->all.calls).text,
                counted_text(reached, "function", "functions").text);
    if (functions)
        print_prose(&report->screen, STYLE_PLAIN, "  probes   ",
                    "%s of %s functions (%s); cost %s, subtracted", count_text(probed).text,
                    count_text(functions).text, share_text(probed, functions).text,
                    duration_text((double)analysis->overhead_ns).text);
}

void print_overview(struct report *report) {
    const struct profile *profile = report->analysis->profile;
    print_heading(&report->screen, profile->command ? profile->command : "Profile", NULL);
    if (!profile->modules.count && !profile->samples && !report->analysis->all.self_ns) {
        print_prose(&report->screen, STYLE_PLAIN, "  time     ", "%s elapsed",
                    duration_text((double)profile->wall_ns).text);
        return;
    }
    print_time(report);
    if (!profile->uncounted)
        print_probes(report);
    char *clock = profile->clock == PROFILE_TICKS
                      ? text_of("calls timed in ticks")
                      : text_of("%s", counted_text(profile->samples, "sample", "samples").text);
    print_prose(
        &report->screen, STYLE_PLAIN, "  clock    ", "%s%s; %s of the time is in unnamed functions",
        clock, profile->uncounted ? ", with no probes and so no call counts" : "",
        share_text(report->analysis->unnamed_cpu_ns, report->analysis->all.self_cpu_ns).text);
    free(clock);
}
