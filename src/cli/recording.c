#include "cli/recording.h"

#include "base/output_name.h"
#include "profile/debug_names.h"
#include "profile/reader.h"
#include "protocol/arena.h"

enum { NO_CLOCK = PROFILE_USER + 1, MOST_RATE = 20000 };
enum { RECURSION_FOLD, RECURSION_FULL };

static const char *output = DEFAULT_PROFILE;
static bool quiet, arguments, no_probes, lines, heap, locks;
static unsigned clock_choice = NO_CLOCK, source = SAMPLE_SOURCES, recursion;
static uint64_t rate, max_nodes = DEFAULT_MAX_NODES;
static struct texts modules, excluded, timed, traced, only;

const struct flag recording_flags[] = {
    {"output", 'o', "FILE", "where to save the profile; " OUTPUT_NAME_HELP, .text = &output},
    {"quiet", 'q', .help = "print only errors", .on = &quiet},
    {"clock", .value = "CLOCK",
     .help = "sample finds elapsed time by sampling, ticks times every call, and cpu and user "
             "sample time on a CPU, with and without the kernel's",
     .choice = &clock_choice, .choices = profile_clock_names},
    {"rate", .value = "HZ",
     .help = "samples a second; without it, sampling starts fast and slows to 1000",
     .number = &rate, .least = 1, .most = MOST_RATE},
    {"sampler", .value = "SOURCE",
     .help = "take samples by perf events, by ptrace or from the probes, in place of the best of "
             "these that is allowed",
     .choice = &source, .choices = sample_source_names},
    {"module", .value = "GLOB",
     .help = "also probe every function inside these modules, such as 'libc*'", .texts = &modules},
    {"exclude", .value = "GLOB", .help = "leave these functions or modules without probes",
     .texts = &excluded},
    {"time", .value = "GLOB",
     .help = "time every call of these functions, for percentiles and the slowest calls",
     .texts = &timed},
    {"args", .help = "keep the arguments of the slowest calls, strings and so perhaps secrets too",
     .on = &arguments},
    {"trace", .value = "GLOB",
     .help = "keep the latest calls of these functions and all below them, in order",
     .texts = &traced},
    {"only", .value = "GLOB", .help = "keep only what happens while these functions run",
     .texts = &only},
    {"recursion", .value = "HOW", .help = "show a function once on a path, or once for each level",
     .choice = &recursion, .choices = (const char *const[]){"fold", "full", NULL}},
    {"max-nodes", .value = "N",
     .help = "the most call paths to keep; past it, calls are counted by function",
     .number = &max_nodes, .least = 1, .most = ARENA_MOST_NODES},
    {0},
};

const struct flag sampling_flags[] = {
    {"no-probes", .help = "change no code: only sample stacks, for a call tree without counts",
     .on = &no_probes},
    {"lines",
     .help = "sample source lines even where time comes from the probes, as under --clock ticks",
     .on = &lines},
    {"heap", .help = "count allocations, bytes, the peak and leaks by call path", .on = &heap},
    {"locks", .help = "find contended locks, their waiters and their holders", .on = &locks},
    {0},
};

static struct globs globs_of(struct texts texts) {
    return (struct globs){texts.items, texts.count};
}

struct record_options recording_options(enum profile_clock clock) {
    return (struct record_options){.output = output,
                                   .clock = clock_choice == NO_CLOCK ? clock : clock_choice,
                                   .rate = rate,
                                   .source = source,
                                   .source_chosen = source != SAMPLE_SOURCES,
                                   .max_nodes = max_nodes,
                                   .full_recursion = recursion == RECURSION_FULL,
                                   .no_probes = no_probes,
                                   .lines = lines,
                                   .heap = heap,
                                   .locks = locks,
                                   .quiet = quiet,
                                   .modules = globs_of(modules),
                                   .excluded = globs_of(excluded),
                                   .timed = globs_of(timed),
                                   .arguments = arguments,
                                   .traced = globs_of(traced),
                                   .only = globs_of(only)};
}

const char *recording_conflict(const struct record_options *options) {
    if (options->arguments && !options->timed.count)
        return "--args is for timed calls; name their function with --time";
    if (!options->no_probes)
        return NULL;
    if (options->source_chosen && options->source == SOURCE_PROBES)
        return "--sampler probes needs probes; leave out --no-probes";
    return options->clock == PROFILE_TICKS ? "--clock ticks needs probes; leave out --no-probes"
           : options->timed.count          ? "--time needs probes; leave out --no-probes"
           : options->traced.count         ? "--trace needs probes; leave out --no-probes"
           : options->only.count           ? "--only needs probes; leave out --no-probes"
           : options->heap                 ? "--heap needs probes; leave out --no-probes"
           : options->locks                ? "--locks needs probes; leave out --no-probes"
                                           : NULL;
}

bool recording_report(const struct outcome *outcome, summary_printer *print) {
    struct profile profile = {0};
    struct error error;
    if (outcome->failure)
        return complain(false, "%s", outcome->failure);
    if (outcome->profile.count && profile_decode(&profile, outcome->profile.items,
                                                 outcome->profile.count, outcome->output, &error)) {
        // The planner has already read the debug files of all that has probes.
        static struct debug_names names;
        if (profile.uncounted || profile.lines.count || profile.sample_rows.count)
            name_from_debug_files(&profile, &names);
        print(stderr, &profile, outcome->output);
    }
    profile_free(&profile);
    if (outcome->survivors && !quiet)
        complain(0,
                 "%u of the command's processes %s still running; %s will be finished when the "
                 "last one ends",
                 outcome->survivors, outcome->survivors == 1 ? "is" : "are", outcome->output);
    return true;
}

static summary_printer *printer;
static bool saved = true;

static void report(const struct outcome *outcome) {
    saved = recording_report(outcome, printer) || !outcome->output;
}

int recording_launch(const struct record_options *options, char **command, summary_printer *print) {
    struct error error;
    if (recording_conflict(options))
        return complain(EXIT_LAUNCH, "%s", recording_conflict(options));
    printer = print;
    int status = launch(options, command, report, &error);
    if (status < 0)
        return complain(-status, "%s", error.text);
    return saved || status ? pass_on_status(status) : EXIT_LAUNCH;
}
