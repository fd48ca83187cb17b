#include "cli/trial.h"
#include "profile/compare/estimate.h"
#include "view/text/cells.h"
#include "view/text/diff.h"

#include <math.h>
#include <string.h>

enum { FIRST_RUNS = 10, RUNS_TO_GIVE_UP = 40, MOST_RUNS = 640, FUNCTION_ROWS = 10 };

static const double WANTED_PRECISION = 0.02;
static const double PATIENCE_NS = 5e9, LIMIT_PATIENCE_NS = 30e9;
static const double SHORTEST_TO_SAMPLE_NS = 1e8;

static uint64_t runs, limit = FUNCTION_ROWS;
static unsigned metric;
static double fail_over = -1;
static bool markdown;

static const struct flag flags[] = {
    {"runs", 'r', "N",
     "time each command N times (default: 10, and more until the answer is clear)", .number = &runs,
     .least = 2, .most = 1e6},
    {"metric", .value = "NAME",
     .help = "compare elapsed time, time on a CPU, or an exact count from one run each",
     .choice = &metric, .choices = comparison_metric_names},
    {"fail-over", .value = "PERCENT",
     .help = "exit 1 if NEW is worse by more than this, beyond what noise explains",
     .real = &fail_over},
    {"limit", 'n', "N", "show N functions, or all for 0 (default 10)", .number = &limit},
    {"markdown", .help = "print Markdown, as for a pull request", .on = &markdown},
    {.group = filter_flags},
    {0},
};

struct timings {
    VEC(double) ns[SIDES];
    double spent_ns;
    struct estimate change;
};

static bool has_limit(void) {
    return fail_over >= 0;
}

static double limit_ratio(void) {
    return 1 + fail_over / 100;
}

// Each goes first in every other pair, so that neither always finds the caches as the other left
// them.
static bool time_pairs(struct timings *timings, char **commands, size_t pairs) {
    for (size_t pair = timings->ns[OLD].count; pair < pairs; pair++) {
        show_progress("timing run %zu of %zu", pair + 1, pairs);
        for (size_t turn = 0; turn < SIDES; turn++) {
            size_t side = (pair + turn) % SIDES;
            struct run_time time;
            if (!trial_time(commands[side], &time))
                return false;
            VEC_PUSH(timings->ns[side], metric == METRIC_CPU ? time.cpu_ns : time.elapsed_ns);
            timings->spent_ns += time.elapsed_ns;
        }
    }
    timings->change = estimate_change(timings->ns[OLD].items, timings->ns[NEW].items, pairs);
    return true;
}

static bool is_settled(const struct timings *timings) {
    struct estimate change = timings->change;
    if (timings->ns[OLD].count >= MOST_RUNS)
        return true;
    bool heading_for_a_pass =
        timings->ns[OLD].count >= RUNS_TO_GIVE_UP && change.ratio < sqrt(limit_ratio());
    if (has_limit())
        return change.low > limit_ratio() || change.high <= limit_ratio() || heading_for_a_pass ||
               timings->spent_ns > LIMIT_PATIENCE_NS;
    return change.high / change.ratio <= 1 + WANTED_PRECISION || timings->spent_ns > PATIENCE_NS;
}

// The number of runs doubles between looks, since each look is another chance to be fooled.
static bool measure(struct timings *timings, char **commands) {
    struct run_time ignored;
    show_progress("warming up");
    if (!trial_time(commands[OLD], &ignored) || !trial_time(commands[NEW], &ignored))
        return false;
    for (size_t pairs = runs ? runs : FIRST_RUNS; time_pairs(timings, commands, pairs); pairs *= 2)
        if (runs || is_settled(timings))
            return true;
    return false;
}

static void print_commands(struct screen *screen, char **commands, const struct word *figures) {
    const struct column columns[] = {{"", .left = true},
                                     {.title = comparison_metric_names[metric]},
                                     {"command", .left = true, .shrinks = true}};
    struct table table = TABLE_OF(columns);
    for (enum side side = OLD; side < SIDES; side++) {
        table_cell(&table, STYLE_DIM, side == OLD ? "old" : "new");
        table_word(&table, figures[side]);
        table_cell(&table, STYLE_PLAIN, "%s", commands[side]);
    }
    table_print(&table, screen);
    fputs(screen->markdown ? "" : "\n", screen->out);
}

static int print_verdict_on_limit(struct screen *screen, bool over, bool clear) {
    if (!has_limit())
        return 0;
    if (over)
        print_prose(screen, STYLE_BAD, "", "Failed: that is over the limit of %g%%.", fail_over);
    else if (clear)
        print_prose(screen, STYLE_GOOD, "", "Passed: that is within the limit of %g%%.", fail_over);
    else
        print_prose(screen, STYLE_NOTE, "",
                    "Passed, but the noise is too large to rule out %g%%. Try more --runs, or "
                    "--metric cpu or calls.",
                    fail_over);
    return over ? EXIT_OVER_LIMIT : 0;
}

static int print_time_verdict(struct screen *screen, char **commands,
                              const struct timings *timings) {
    struct estimate change = timings->change;
    print_commands(screen, commands,
                   (struct word[]){duration_text(change.old), duration_text(change.new)});
    const char *verdict = change.low > 1    ? "Slower"
                          : change.high < 1 ? "Faster"
                                            : "No clear change";
    print_prose(screen, STYLE_BOLD, "", "%s: %s (%d%% confidence: %s to %s, from %zu runs each)",
                verdict, growth_text(1, change.ratio).text, CONFIDENCE_PERCENT,
                growth_text(1, change.low).text, growth_text(1, change.high).text,
                timings->ns[OLD].count);
    return print_verdict_on_limit(screen, change.low > limit_ratio(), change.high <= limit_ratio());
}

static int print_count_verdict(struct screen *screen, char **commands, const struct diff *diff) {
    uint64_t old = diff->analysis[OLD]->all.self[metric],
             new = diff->analysis[NEW]->all.self[metric];
    const char *title = metric_descriptions[metric].title;
    print_commands(screen, commands,
                   (struct word[]){metric_text(metric, old), metric_text(metric, new)});
    if (old == new)
        print_prose(screen, STYLE_BOLD, "", "The same number of %s", title);
    else
        print_prose(screen, STYLE_BOLD, "", "%s %s: %s", new > old ? "More" : "Fewer", title,
                    old ? growth_text((double)old, (double)new).text : "there were none");
    return print_verdict_on_limit(
        screen, new > old && (double)(new - old) * 100 > fail_over *(double)old, true);
}

// Calls are still compared where both commands leave some out, as through one static helper. A note
// then says so.
static bool has_count(const struct input *input, const struct input *other) {
    const struct profile *profile = &input->profile;
    const struct gap *gap = profile_gap(profile, metric);
    if (gap && !(metric == METRIC_CALLS && profile_gap(&other->profile, metric)))
        return complain(false,
                        "the %s of '%s' could not all be counted, since %s; compare its time "
                        "instead, or choose its other programs with --process",
                        metric_descriptions[metric].title, input->path, gap->cause);
    bool counted = metric == METRIC_CALLS ? input->analysis.all.calls > 0
                                          : profile_has_metric(profile, metric);
    return (counted && !profile->lost_events) ||
           complain(false, "the %s of '%s' could not be counted; compare its time instead%s%s",
                    metric_descriptions[metric].title, input->path,
                    profile->notes.count ? ". " : "",
                    profile->notes.count ? profile->notes.items[0] : "");
}

// `timings` is NULL where counts are compared.
static int print_result(char **commands, const struct timings *timings,
                        const struct input *inputs) {
    if (!timings &&
        !(has_count(&inputs[OLD], &inputs[NEW]) && has_count(&inputs[NEW], &inputs[OLD])))
        return EXIT_USAGE;
    struct screen screen = screen_of(stdout);
    screen.markdown = markdown;
    struct diff diff = diff_by(&inputs[OLD].analysis, &inputs[NEW].analysis, metric);
    int status;
    if (timings) {
        status = print_time_verdict(&screen, commands, timings);
        print_diff_functions(&screen, &diff, limit);
        print_prose(&screen, STYLE_DIM, "",
                    "The verdict is from runs without probes; the functions "
                    "are from one profiled run of each.");
    } else {
        status = print_count_verdict(&screen, commands, &diff);
        print_diff_functions(&screen, &diff, limit);
    }
    diff_free(&diff);
    return status;
}

static int profile_and_print(char **commands, const struct timings *timings) {
    bool is_short =
        timings && fmin(timings->change.old, timings->change.new) < SHORTEST_TO_SAMPLE_NS;
    struct input inputs[SIDES];
    size_t opened = 0;
    show_progress("profiling");
    while (opened < SIDES &&
           trial_profile(commands[opened], is_short ? PROFILE_TICKS : PROFILE_SAMPLE,
                         metric_descriptions[metric].option, &inputs[opened]))
        opened++;
    show_progress("%s", "");
    int status = opened == SIDES ? print_result(commands, timings, inputs) : EXIT_USAGE;
    while (opened)
        input_close(&inputs[--opened]);
    return status;
}

static int run(int count, char **commands) {
    for (int i = 0; i < count; i++)
        if (!commands[i][strspn(commands[i], " \t\n")])
            return complain(EXIT_USAGE, "the %s command is empty", i == OLD ? "old" : "new");
    bool is_timed = metric == METRIC_TIME || metric == METRIC_CPU;
    if (!is_timed && (metric == METRIC_SAMPLES || metric == METRIC_CONTENDED ||
                      metric_descriptions[metric].unit == UNIT_NANOSECONDS))
        return complain(EXIT_USAGE,
                        "--metric %s varies too much to judge by one run; record both commands, "
                        "and use 'tare diff'",
                        metric_names[metric]);
    if (!is_timed)
        return profile_and_print(commands, NULL);
    struct timings timings = {0};
    int status = measure(&timings, commands) ? profile_and_print(commands, &timings) : EXIT_USAGE;
    VEC_FREE(timings.ns[OLD]);
    VEC_FREE(timings.ns[NEW]);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "tell whether a change made a command faster or slower, and why",
    .operands = "'OLD COMMAND' 'NEW COMMAND'",
    .description = "Runs both commands in turns through a shell, without probes, and gives the "
                   "change in elapsed time with its confidence interval. One profiled run of each "
                   "then names the functions responsible.\n"
                   "Counts have no noise, so --metric calls, allocations or allocated makes a gate "
                   "that is steady even on a "
                   "busy machine.",
    .example = "tare compare './old input.txt' './new input.txt'\n"
               "tare compare --metric calls --fail-over 1 'main/app test' 'branch/app test'",
    .flags = flags,
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
