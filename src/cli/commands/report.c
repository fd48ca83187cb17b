#include "view/json/report.h"
#include "cli/input.h"
#include "view/text/slow_calls.h"

enum { USUAL_LIMIT = 20 };

static const double USUAL_THRESHOLD = 1;

static bool json, boot, meters, skipped;
static struct json_extras asked;
static struct report_options options = {.threshold = -1};
static unsigned by, order, metric = METRIC_CPU;
static uint64_t limit = UINT64_MAX, depth;

static const struct flag flags[] = {
    {"tree", 't', .help = "show the call tree", .on = &asked.tree},
    {"bottom-up", .help = "show each costly function with the paths that lead to it",
     .on = &asked.bottom_up},
    {"callers", .value = "GLOB", .help = "show who calls this function, and how often",
     .text = &asked.callers},
    {"callees", .value = "GLOB", .help = "show what this function calls, and how often",
     .text = &asked.callees},
    {"source", .value = "GLOB", .help = "show this function's source, with each line's share",
     .text = &asked.source},
    {"disassemble", .value = "GLOB", .help = "show its instructions likewise",
     .text = &asked.disassemble},
    {.group = source_flags},
    {"by", .help = "sum by function, module, file, thread or process", .choice = &by,
     .choices = grouping_names},
    {"slowest", .value = "N",
     .help = "show the inside of the N slowest calls of --time's functions",
     .number = &asked.slowest, .least = 1, .most = UINT32_MAX},
    {"boot", .help = "show the phases of start-up and every function's microseconds", .on = &boot},
    {"meters", .help = "show only thread states and what tare.h measured", .on = &meters},
    {"system-shares", .help = "show thread states as shares of all threads' time",
     .on = &options.system_shares},
    {"skipped", .help = "list the functions that have no probe, and why", .on = &skipped},
    {"sort", 's', .help = "rank by self, total, calls, per-call or waiting", .choice = &order,
     .choices = order_names},
    {"metric", .value = "NAME", .help = "what self and total measure", .choice = &metric,
     .choices = metric_names},
    {"limit", 'n', "N", "show N rows of a table, or all for 0 (default 20)", .number = &limit},
    {"ascending", .help = "put the costliest last", .on = &options.ascending},
    {"threshold", .value = "PERCENT", .help = "leave smaller paths out of a tree (default 1)",
     .real = &options.threshold, .most = 100},
    {"depth", .value = "N", .help = "show N levels of a tree", .number = &depth},
    {"full-names", .help = "show parameters and template arguments, however long",
     .on = &options.full_names},
    {"json", .help = "print JSON, with every row unless --limit or --threshold is given",
     .on = &json},
    {.group = file_flags},
    {0},
};

static void settle_options(void) {
    options.by = by;
    options.order = order;
    options.metric = metric;
    options.has_metric = metric != METRIC_CPU;
    options.source_folders = source_folders();
    options.depth = depth;
    options.limit = limit != UINT64_MAX ? limit : json || boot || skipped ? 0 : USUAL_LIMIT;
    if (options.threshold < 0)
        options.threshold = json ? 0 : USUAL_THRESHOLD;
}

static void print_text(struct report *report) {
    if (options.full_names)
        report->screen.width = INT_MAX;
    print_overview(report);
    if (!(asked.tree || asked.bottom_up || asked.callers || asked.callees || asked.source ||
          asked.disassemble || asked.slowest || by || boot || meters || skipped))
        print_everything(report);
    if (boot) {
        if (!report->analysis->profile->boot.count)
            print_heading(&report->screen, "No phases of start-up", "'tare boot' records them.");
        print_waterfall(report);
        print_boot_listing(report);
    }
    if (by)
        print_costs(report, options.by, options.limit);
    if (asked.callers)
        print_neighbours(report, asked.callers, true);
    if (asked.callees)
        print_neighbours(report, asked.callees, false);
    if (asked.source)
        print_source(report, asked.source);
    if (asked.disassemble)
        print_disassembly(report, asked.disassemble);
    if (asked.tree)
        print_tree(report);
    if (asked.bottom_up)
        print_bottom_up(report);
    if (asked.slowest)
        print_inside_slowest(report, asked.slowest);
    if (meters) {
        print_own_meters(report);
        print_thread_states(report);
    }
    if (skipped && !print_skipped(report))
        print_heading(&report->screen, "No function was skipped", NULL);
    print_notes(report);
}

static bool check_patterns(const struct profile *profile, struct error *error) {
    return (!asked.callers || check_function_pattern(profile, "--callers", asked.callers, error)) &&
           (!asked.callees || check_function_pattern(profile, "--callees", asked.callees, error)) &&
           (!asked.source || check_code_pattern(profile, "--source", asked.source, error)) &&
           (!asked.disassemble ||
            check_code_pattern(profile, "--disassemble", asked.disassemble, error));
}

static int run(int count, char **operands) {
    struct input input;
    struct error error;
    bool needs_paths = json || asked.tree || asked.bottom_up || asked.callers || asked.callees ||
                       asked.source || asked.disassemble || asked.slowest || metric == METRIC_CALLS;
    if (!(needs_paths ? input_open : input_open_condensed)(&input, count ? operands[0] : NULL))
        return EXIT_USAGE;
    settle_options();
    struct report report = {&input.analysis, screen_of(stdout), options, 0};
    int status = 0;
    if (asked.disassemble && input.analysis.filter.inlined)
        status = complain(EXIT_USAGE, "--disassemble shows whole functions, with what is inlined "
                                      "in them; leave out --inlined");
    else if (!input_has_metric(&input, metric))
        status = EXIT_USAGE;
    else if (!check_patterns(&input.profile, &error))
        status = complain(EXIT_USAGE, "%s: %s", input.path, error.text);
    else if (json)
        print_json_report(&report, asked);
    else
        print_text(&report);
    input_close(&input);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the time went",
    .operands = "[FILE|PID]",
    .description =
        "Ranks functions by their time on a CPU, with exact call counts, and shows "
        "whatever else the profile holds. FILE is " DEFAULT_PROFILE " unless given; while "
        "it is being recorded, the report shows the figures so far.",
    .example = "tare report --callers malloc",
    .flags = flags,
    .most_operands = 1,
    .run = run,
};
