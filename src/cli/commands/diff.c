#include "view/text/diff.h"

#include "cli/input.h"
#include "profile/compare/identity.h"
#include "view/export/export.h"

enum { USUAL_LIMIT = 20 };

static bool json, markdown, html;
static unsigned metric;
static uint64_t limit = UINT64_MAX;

static const struct flag flags[] = {
    {"metric", .value = "NAME", .help = "rank by the change in this", .choice = &metric,
     .choices = comparison_metric_names},
    {"limit", 'n', "N", "show N functions, or all for 0 (default 20)", .number = &limit},
    {"json", .help = "print JSON, with every function unless --limit is given", .on = &json},
    {"markdown", .help = "print Markdown, as for a pull request", .on = &markdown},
    {"html", .help = "print a web page with a differential flame graph", .on = &html},
    {.group = file_flags},
    {0},
};

static void print_text(const struct diff *diff, const struct input *old, const struct input *new) {
    struct screen screen = screen_of(stdout);
    screen.markdown = markdown;
    char *title = text_of("From %s to %s", old->path, new->path);
    print_heading(&screen, title, NULL);
    free(title);
    print_diff_totals(&screen, diff);
    print_diff_functions(&screen, diff, limit == UINT64_MAX ? USUAL_LIMIT : limit);
}

static int show(const struct input *old, const struct input *new) {
    struct error error;
    if (!check_same_clock(&old->profile, old->path, &new->profile, new->path, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    if (!input_has_metric(old, metric) || !input_has_metric(new, metric))
        return EXIT_USAGE;
    struct diff diff = diff_by(&old->analysis, &new->analysis, metric);
    if (html)
        html_format.write(&(struct export){.diff = &diff, .weight = metric, .out = stdout});
    else if (json)
        print_diff_json(stdout, &diff, limit);
    else
        print_text(&diff, old, new);
    diff_free(&diff);
    return 0;
}

static int run(int count, char **operands) {
    struct input old, new;
    int status = EXIT_USAGE;
    if (json + markdown + html > 1)
        return complain(status, "choose one of --json, --markdown and --html");
    if (!input_open(&old, count ? operands[0] : DEFAULT_PROFILE ".old"))
        return status;
    if (input_open(&new, count > 1 ? operands[1] : NULL)) {
        status = show(&old, &new);
        input_close(&new);
    }
    input_close(&old);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two profiles",
    .operands = "[OLD [NEW]]",
    .description = "Leads with the function whose time changed most, and tells one that is called "
                   "more often from one that got slower. Unless given, OLD is " DEFAULT_PROFILE
                   ".old and NEW is " DEFAULT_PROFILE ": the last two runs.\n"
                   "To learn whether a change is more than noise, use 'tare compare'.",
    .example = "tare diff\ntare diff --metric calls before.data after.data",
    .flags = flags,
    .most_operands = 2,
    .run = run,
};
