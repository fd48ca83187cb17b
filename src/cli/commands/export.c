#include "base/output_name.h"
#include "cli/deliver.h"
#include "cli/input.h"
#include "profile/reader.h"

#include <string.h>
#include <time.h>

static const char *const format_names[] = {
    "html", "folded", "pprof", "callgrind", "speedscope", "chrome", "prometheus", "plan9", NULL};
static const struct export_format *const formats[] = {
    &html_format,       &folded_format, &pprof_format,      &callgrind_format,
    &speedscope_format, &chrome_format, &prometheus_format, &plan9_format};

static unsigned format, metric;
static bool mangled;
static const char *output, *source;
static double every;

static const struct flag flags[] = {
    {"format", 'f', "NAME", "what to write", .choice = &format, .choices = format_names,
     .required = true},
    {"output", 'o', "OUT", "write to this file; " OUTPUT_NAME_HELP, .text = &output},
    {"metric", .value = "NAME",
     .help = "weigh stacks by self time with its waiting, or by another figure", .choice = &metric,
     .choices = metric_names},
    {"no-demangle", .help = "write symbols as the linker has them", .on = &mangled},
    {"source", .value = "GLOB", .help = "put these functions' source text into an html page",
     .text = &source},
    {.group = source_flags},
    {"every", .value = "SECONDS",
     .help = "write OUT again at this interval while the recording lasts", .real = &every,
     .least = 0.01, .most = 86400},
    {.group = file_flags},
    {0},
};

static bool export_input(const struct input *input, struct stack_history *history) {
    const struct profile *profile = &input->profile;
    pid_t pid = profile->processes.count ? (pid_t)profile->processes.items[0].pid : 0;
    if ((metric != METRIC_CALLS || input->analysis.filter.has_range) &&
        !input_has_metric(input, metric))
        return false;
    struct error error;
    if (source && !check_code_pattern(profile, "--source", source, &error))
        return complain(false, "%s: %s", input->path, error.text);
    char *path = output ? output_name(output, pid, &error) : NULL;
    if (output && !path)
        return complain(false, "%s", error.text);
    struct export export = {
        .analysis = &input->analysis,
        .weight = metric,
        .source = source,
        .source_folders = source_folders(),
        .demangled = !mangled,
        .history = history,
    };
    bool ok = deliver(&export, formats[format], input->path, path);
    free(path);
    return ok;
}

static void sleep_for(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

// A script that starts a recording and its publisher together cannot tell which comes first.
static void await_recording(const char *path) {
    struct error ignored;
    char *socket = NULL;
    for (int tries = 0; tries < 20 && !(socket = profile_socket(path, &ignored)); tries++)
        sleep_for(0.1);
    free(socket);
}

static int run(int count, char **operands) {
    bool repeats = every > 0;
    if (repeats && (!output || !strcmp(output, "-")))
        return complain(EXIT_USAGE, "--every replaces a file; name it with -o");
    if (source && formats[format] != &html_format)
        return complain(EXIT_USAGE, "--source is only for --format html");
    const char *path = count ? operands[0] : DEFAULT_PROFILE;
    if (repeats)
        await_recording(path);
    struct stack_history history = {0};
    bool is_series = repeats && strstr(output, "%t"), ok, live;
    do {
        struct input input;
        ok = input_open(&input, path);
        if (!ok)
            break;
        ok = export_input(&input, is_series ? &history : NULL);
        live = repeats && input.profile.live;
        input_close(&input);
        if (ok && live)
            sleep_for(every);
    } while (ok && live);
    stack_history_free(&history);
    return ok ? 0 : EXIT_USAGE;
}

const struct command export_command = {
    .name = "export",
    .summary = "write a profile as a web page, or for another viewer",
    .operands = "[FILE|PID]",
    .description =
        "html is one page that needs no network. folded is for flamegraph.pl, callgrind for "
        "KCachegrind, chrome for Perfetto, and plan9 for 9front's prof.\n"
        "With --every, each file is put in place by rename, so a reader never sees half of one. "
        "Where OUT holds %t the files form a series, and as pprof, folded or speedscope each holds "
        "only its own interval.",
    .example = "tare export --format html -o profile.html\n"
               "tare export --format folded | flamegraph.pl > flame.svg\n"
               "tare export --format prometheus --every 15 -o textfiles/server.prom",
    .flags = flags,
    .most_operands = 1,
    .run = run,
};
