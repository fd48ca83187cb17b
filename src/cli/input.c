#include "cli/input.h"

#include "profile/reader.h"

static struct texts processes, threads, modules, focus;

const struct flag filter_flags[] = {
    {"process", .value = "NAME", .help = "only processes with this name or pid",
     .texts = &processes},
    {"thread", .value = "NAME", .help = "only threads with this name or id", .texts = &threads},
    {"module", .value = "GLOB", .help = "only functions of this program or library",
     .texts = &modules},
    {"focus", .value = "GLOB", .help = "only this function and what it calls", .texts = &focus},
    {0},
};

static struct patterns patterns_of(struct texts texts) {
    return (struct patterns){texts.items, texts.count};
}

struct filter chosen_filter(void) {
    return (struct filter){patterns_of(processes), patterns_of(threads), patterns_of(modules),
                           patterns_of(focus)};
}

bool input_open(struct input *input, const char *path) {
    *input = (struct input){.path = path ? path : DEFAULT_PROFILE};
    struct filter filter = chosen_filter();
    struct error error;
    if (!profile_read(&input->profile, input->path, &error))
        return complain(false, "%s", error.text);
    if (!filter_apply(&input->profile, &filter, &error)) {
        profile_free(&input->profile);
        return complain(false, "%s: %s", input->path, error.text);
    }
    analysis_build(&input->analysis, &input->profile, &filter);
    return true;
}

void input_close(struct input *input) {
    analysis_free(&input->analysis);
    profile_free(&input->profile);
}
