#include "cli/input.h"

#include "model/condense.h"
#include "profile/debug_names.h"
#include "profile/plan9/reader.h"
#include "profile/reader.h"

#include <sys/param.h>

enum { LATEST_SECOND = 1000000000 };

static struct texts processes, threads, modules, focus, hidden, programs, folders;
static bool inlined;
static double from_seconds = -1, to_seconds = -1;
static struct debug_names debug_names; // lasts as long as the command

const struct flag filter_flags[] = {
    {"process", .value = "NAME", .help = "only processes with this name, title or pid",
     .texts = &processes},
    {"thread", .value = "NAME", .help = "only threads with this name or id", .texts = &threads},
    {"module", .value = "GLOB", .help = "only functions of this program or library",
     .texts = &modules},
    {"focus", .value = "GLOB", .help = "only this function and what it calls", .texts = &focus},
    {"hide", .value = "GLOB", .help = "give these functions' or modules' time to their callers",
     .texts = &hidden},
    {"inlined", .help = "show inlined functions as functions of their own", .on = &inlined},
    {"from", .value = "SECONDS", .help = "only time after this point of the recording",
     .real = &from_seconds, .most = LATEST_SECOND},
    {"to", .value = "SECONDS", .help = "only time before this point of the recording",
     .real = &to_seconds, .most = LATEST_SECOND},
    {0},
};

const struct flag file_flags[] = {
    {.group = filter_flags},
    {"program", .value = "FILE",
     .help = "the executable of a 9front profile; repeat it for the next", .texts = &programs},
    {0},
};

#define COMPARISON_NAME(constant, name, ...) (constant) == METRIC_TIME ? "time" : (name),
const char *const comparison_metric_names[METRICS + 1] = {EACH_METRIC(COMPARISON_NAME) NULL};

const struct flag source_flags[] = {
    {"source-map", .value = "OLD=NEW",
     .help = "find source files in the folder NEW; without OLD=, by the ends of their paths",
     .texts = &folders},
    {0},
};

static struct patterns patterns_of(struct texts texts) {
    return (struct patterns){texts.items, texts.count};
}

struct patterns source_folders(void) {
    return patterns_of(folders);
}

static struct filter chosen_filter(void) {
    return (struct filter){
        .processes = patterns_of(processes),
        .threads = patterns_of(threads),
        .modules = patterns_of(modules),
        .focus = patterns_of(focus),
        .hidden = patterns_of(hidden),
        .inlined = inlined,
        .has_range = from_seconds >= 0 || to_seconds >= 0,
        .from_ns = from_seconds < 0 ? 0 : (uint64_t)(from_seconds * 1e9 + 0.5),
        .to_ns = to_seconds < 0 ? UINT64_MAX : (uint64_t)(to_seconds * 1e9 + 0.5),
    };
}

static bool read_either_kind(struct profile *profile, const char *path, struct error *error) {
    static size_t opened;
    if (!plan9_recognise(path))
        return profile_read(profile, path, error);
    if (!programs.count)
        return fail(error, "%s is a 9front profile; name its executable with --program", path);
    struct plan9_tree tree;
    opened = MIN(opened + 1, programs.count);
    if (!plan9_read(&tree, profile, path, programs.items[opened - 1], error))
        return false;
    VEC_FREE(tree.nodes);
    profile_note(profile, "This is a 9front profile: its times include the hooks' own cost, and "
                          "it does not say which clock they are by.");
    return true;
}

static bool analyse(struct input *input, bool condensed, struct error *error) {
    struct filter filter = chosen_filter();
    struct error cause;
    if (filter.from_ns >= filter.to_ns) {
        profile_free(&input->profile);
        return fail(error, "--to must be later than --from");
    }
    name_from_debug_files(&input->profile, &debug_names);
    if (!filter_apply(&input->profile, &filter, &cause)) {
        profile_free(&input->profile);
        return fail(error, "%s: %s", input->path, cause.text);
    }
    if (condensed && !filter.focus.count && !filter.modules.count)
        profile_condense(&input->profile);
    analysis_build(&input->analysis, &input->profile, &filter);
    return true;
}

bool input_analyse(struct input *input, struct error *error) {
    return analyse(input, false, error);
}

static bool read_and_analyse(struct input *input, const char *path, bool condensed,
                             struct error *error) {
    *input = (struct input){.path = path ? path : DEFAULT_PROFILE};
    return read_either_kind(&input->profile, input->path, error) &&
           analyse(input, condensed, error);
}

bool input_read(struct input *input, const char *path, struct error *error) {
    return read_and_analyse(input, path, false, error);
}

bool input_open(struct input *input, const char *path) {
    struct error error;
    return input_read(input, path, &error) || complain(false, "%s", error.text);
}

bool input_open_condensed(struct input *input, const char *path) {
    struct error error;
    return read_and_analyse(input, path, true, &error) || complain(false, "%s", error.text);
}

bool input_has_metric(const struct input *input, enum metric metric) {
    if (profile_has_metric(&input->profile, metric))
        return true;
    if (input->analysis.filter.has_range)
        return complain(false, "%s cannot be cut by time; leave out --from and --to",
                        metric_descriptions[metric].title);
    if (metric == METRIC_CALLS)
        return complain(false, "%s was recorded without probes, so it has no call counts",
                        input->path);
    return complain(false, "%s holds no %s; record it with %s", input->path,
                    metric_descriptions[metric].title, metric_descriptions[metric].option);
}

void input_close(struct input *input) {
    analysis_free(&input->analysis);
    profile_free(&input->profile);
}
