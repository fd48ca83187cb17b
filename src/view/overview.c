// What a reader must know to trust the tables: the heading above them and the notes below.
#include "profile/names.h"
#include "view/cells.h"

enum { SHORT_RUN_SAMPLES = 100, MOST_CUTS_NAMED = 3 };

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

static uint64_t unnamed_ns(const struct analysis *analysis) {
    uint64_t ns = 0;
    for (size_t i = 0; i < analysis->profile->functions.count; i++)
        if (!analysis->profile->functions.items[i].symbol)
            ns += analysis->functions[i].cost.self_cpu_ns;
    return ns;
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
    print_prose(&report->screen, STYLE_PLAIN, "  clock    ",
                "%s%s; %s of the time is in unnamed functions", clock,
                profile->uncounted ? ", with no probes and so no call counts" : "",
                share_text(unnamed_ns(report->analysis), report->analysis->all.self_cpu_ns).text);
    free(clock);
}

#define NOTE(report, ...) print_prose(&(report)->screen, STYLE_NOTE, "note: ", __VA_ARGS__)

static void note_cuts(struct report *report) {
    const struct tree *tree = &report->analysis->tree;
    groups_t cuts = {0};
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].flags & NODE_CUT)
            VEC_PUSH(cuts, (struct group){i, tree->nodes.items[i].cost});
    groups_sort(&cuts, ORDER_TOTAL);
    if (cuts.count)
        NOTE(report,
             "The tree was full, and was cut at %s. Calls from there are counted by function under "
             "[truncated], without their callers; record with a larger --max-nodes to keep them.",
             counted_text(cuts.count, "place", "places").text);
    for (size_t i = 0; i < rows_within(cuts.count, MOST_CUTS_NAMED); i++) {
        char *path = path_label(report, cuts.items[i].row);
        print_prose(&report->screen, STYLE_NOTE, "      cut at ", "%s", path);
        free(path);
    }
    VEC_FREE(cuts);
}

static void note_threads(struct report *report) {
    uint64_t summed = 0, unobserved = 0;
    VEC_EACH (thread, report->analysis->profile->threads) {
        summed += thread->summed;
        unobserved += thread->unobserved_ns;
    }
    if (summed)
        NOTE(report, "%s summed by type, with no rows of their own.",
             counted_text(summed, "thread is", "threads are").text);
    if (unobserved > report->analysis->all.self_ns / 20)
        NOTE(report, "%s of thread time went unobserved, and is charged to no function.",
             duration_text((double)unobserved).text);
}

static void note_recording(struct report *report) {
    const struct analysis *analysis = report->analysis;
    const struct profile *profile = analysis->profile;
    if (profile->live)
        NOTE(report, "The recording is still going on; these are its figures so far.");
    else if (!profile->complete)
        NOTE(report, "The recording is incomplete: it does not reach the end of the run.");
    if (profile->lost_events)
        NOTE(report, "%s lost, so some counts are too low.",
             counted_text(profile->lost_events, "event was", "events were").text);
    if (report->marks & MARK_FEW_SAMPLES && profile->samples < SHORT_RUN_SAMPLES &&
        !profile->uncounted)
        NOTE(report, "This run was too short to sample well. Its counts are exact; for its times, "
                     "record with --clock ticks.");
    if (unnamed_ns(analysis) > analysis->all.self_cpu_ns / 4)
        NOTE(report,
             "Functions shown as module+0xOFFSET have no symbol. Install the program's debug "
             "symbols, and this same profile will name them.");
}

static void print_legend(struct report *report) {
    static const struct {
        enum mark mark;
        const char *sign, *meaning;
    } legend[] = {
        {MARK_FEW_SAMPLES, "~ ", "rests on too few samples to be within a fifth of the truth"},
        {MARK_ESTIMATED, "~ ", "estimated: too short to time on every call"},
        {MARK_INLINED, "≥ ", "also inlined in places, where its calls cannot be counted"},
        {MARK_UNCOUNTED, "≥ ", "also ran in a process with no probes, where it was not counted"},
        {MARK_FRAMELESS, "^ ", "counted only: its time is part of its caller's"},
    };
    for (size_t i = 0; i < COUNT_OF(legend); i++)
        if (report->marks & legend[i].mark)
            print_prose(&report->screen, STYLE_DIM, legend[i].sign, "%s", legend[i].meaning);
}

void print_notes(struct report *report) {
    // They are gathered first, since only if there are any do they need a blank line above.
    char *text = NULL;
    size_t size = 0;
    struct report gathering = *report;
    if (!(gathering.screen.out = open_memstream(&text, &size)))
        return;
    print_legend(&gathering);
    VEC_EACH (note, report->analysis->profile->notes)
        NOTE(&gathering, "%s", *note);
    note_recording(&gathering);
    note_cuts(&gathering);
    note_threads(&gathering);
    fclose(gathering.screen.out);
    if (size)
        fprintf(report->screen.out, "\n%s", text);
    free(text);
}

void print_skipped(struct report *report) {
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
    print_remainder(report, count, limit);
}
