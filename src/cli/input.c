#include "cli/input.h"

#include "profile/debug_names.h"
#include "profile/plan9/reader.h"
#include "profile/reader.h"

#include <sys/param.h>

static struct texts processes, threads, modules, focus, programs;
static struct debug_names debug_names; // lasts as long as the command

const struct flag filter_flags[] = {
    {"process", .value = "NAME", .help = "only processes with this name or pid",
     .texts = &processes},
    {"thread", .value = "NAME", .help = "only threads with this name or id", .texts = &threads},
    {"module", .value = "GLOB", .help = "only functions of this program or library",
     .texts = &modules},
    {"focus", .value = "GLOB", .help = "only this function and what it calls", .texts = &focus},
    {0},
};

const struct flag file_flags[] = {
    {.group = filter_flags},
    {"program", .value = "FILE",
     .help = "the executable of a 9front profile; repeat it for the next", .texts = &programs},
    {0},
};

static struct patterns patterns_of(struct texts texts) {
    return (struct patterns){texts.items, texts.count};
}

static struct filter chosen_filter(void) {
    return (struct filter){patterns_of(processes), patterns_of(threads), patterns_of(modules),
                           patterns_of(focus)};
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

bool input_analyse(struct input *input, struct error *error) {
    struct filter filter = chosen_filter();
    struct error cause;
    name_from_debug_files(&input->profile, &debug_names);
    if (!filter_apply(&input->profile, &filter, &cause)) {
        profile_free(&input->profile);
        return fail(error, "%s: %s", input->path, cause.text);
    }
    analysis_build(&input->analysis, &input->profile, &filter);
    return true;
}

bool input_read(struct input *input, const char *path, struct error *error) {
    *input = (struct input){.path = path ? path : DEFAULT_PROFILE};
    return read_either_kind(&input->profile, input->path, error) && input_analyse(input, error);
}

bool input_open(struct input *input, const char *path) {
    struct error error;
    return input_read(input, path, &error) || complain(false, "%s", error.text);
}

void input_close(struct input *input) {
    analysis_free(&input->analysis);
    profile_free(&input->profile);
}
