// The heading above the tables: what ran, for how long, and how much of it was seen.
#include "view/text/cells.h"

#include <sys/param.h>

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
    // The thread that calls exec goes on in the new program's row.
    size_t execs = count_execs(profile), count = profile->processes.count - execs;
    threads -= MIN(execs, threads);
    char *processes = text_of("%s", "");
    if (count > 1)
        text_append(&processes, " of %s processes", count_text(count).text);
    if (execs)
        text_append(&processes, ", with %s", counted_text(execs, "exec", "execs").text);
    print_prose(&report->screen, STYLE_PLAIN, "  time     ", "%s elapsed%s; %s %s%s in %s%s",
                duration_text((double)profile->wall_ns).text, profile->live ? " so far" : "",
                duration_text((double)all->self_cpu_ns).text,
                profile->clock == PROFILE_USER ? "in user mode" : "on a CPU",
                waiting ? waiting : "", counted_text(threads, "thread", "threads").text, processes);
    free(waiting);
    free(processes);
}

char *coverage_text(const struct analysis *analysis) {
    uint64_t functions = analysis->coverage.functions, probed = analysis->coverage.probed;
    char *text = text_of("%s of %s functions", count_text(probed).text, count_text(functions).text);
    if (analysis->coverage.cpu_ns)
        text_append(&text, " found, with %s of the time",
                    share_text(analysis->coverage.counted_cpu_ns, analysis->coverage.cpu_ns).text);
    else if (analysis->profile->sample_sources)
        text_append(&text, " found");
    else
        text_append(&text, " (%s)", share_text(probed, functions).text);
    return text;
}

static void print_probes(struct report *report) {
    const struct analysis *analysis = report->analysis;
    uint64_t reached = 0;
    for (size_t i = 0; i < analysis->profile->functions.count; i++)
        reached += analysis->functions[i].cost.calls > 0;
    print_prose(&report->screen, STYLE_PLAIN, "  calls    ", "%s to %s",
                count_text(analysis->all.calls).text,
                counted_text(reached, "function", "functions").text);
    char *coverage = coverage_text(analysis);
    if (analysis->coverage.functions)
        print_prose(&report->screen, STYLE_PLAIN, "  probes   ", "%s; cost %s, subtracted",
                    coverage, duration_text((double)analysis->overhead_ns).text);
    free(coverage);
}

static void print_memory(struct report *report) {
    const struct profile *profile = report->analysis->profile;
    uint64_t most = 0;
    VEC_EACH (process, profile->processes)
        most = MAX(most, process->peak_resident_bytes);
    if (most)
        print_prose(&report->screen, STYLE_PLAIN, "  memory   ", "%s resident at the peak%s",
                    bytes_text(most).text,
                    profile->processes.count > 1 ? " of the largest process" : "");
}

static void print_sample_sources(struct report *report) {
    static const char *const descriptions[SAMPLE_SOURCES] = {
        [SOURCE_EVENTS] = "perf events: real stacks; without privilege, kernel time is one row",
        [SOURCE_PTRACE] =
            "ptrace: real stacks; on a busy machine, system time is only roughly placed",
        [SOURCE_PROBES] =
            "the probes' position: no lines or unprobed code; rough where threads often block",
    };
    const char *label = "  sampler  ";
    for (unsigned source = 0; source < SAMPLE_SOURCES; source++) {
        if (report->analysis->profile->sample_sources & 1u << source) {
            print_prose(&report->screen, STYLE_PLAIN, label, "%s", descriptions[source]);
            label = "           ";
        }
    }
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
    print_memory(report);
    if (!profile->uncounted)
        print_probes(report);
    char *clock = profile->clock == PROFILE_TICKS
                      ? text_of("calls timed in ticks")
                      : text_of("%s", counted_text(profile->samples, "sample", "samples").text);
    print_prose(
        &report->screen, STYLE_PLAIN, "  clock    ", "%s%s; %s of the time is in unnamed functions",
        clock,
        !profile->uncounted                  ? ""
        : report->analysis->filter.has_range ? " in this range, which has no call counts"
                                             : ", with no probes and so no call counts",
        share_text(report->analysis->unnamed_cpu_ns, report->analysis->all.self_cpu_ns).text);
    free(clock);
    print_sample_sources(report);
}
