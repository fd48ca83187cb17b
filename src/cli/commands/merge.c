#include "profile/compare/merge.h"

#include "cli/input.h"
#include "model/writer.h"

static const char *output;

static const struct flag flags[] = {
    {"output", 'o', "OUT", "write the sum to this file", .text = &output, .required = true},
    {.group = file_flags},
    {0},
};

static bool add_file(struct merger *merger, const char *path) {
    struct input input;
    struct error error;
    if (!input_open(&input, path))
        return false;
    bool added =
        merger_add(merger, &input.analysis, path, &error) || complain(false, "%s", error.text);
    input_close(&input);
    return added;
}

static int run(int count, char **operands) {
    struct merger merger = {0};
    struct error error;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = add_file(&merger, operands[i]);
    ok = ok && (profile_write(&merger.sum, output, &error) || complain(false, "%s", error.text));
    if (ok && merger.left_apart)
        complain(0, "the inputs hold different builds; unnamed and ambiguous functions stay apart");
    merger_free(&merger);
    return ok ? 0 : EXIT_USAGE;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "add profiles up",
    .operands = "FILE...",
    .description = "Adds trees, meters, states and histograms. Processes are summed by name and "
                   "threads by type. The report of the sum shows how the inputs differ, as between "
                   "the ranks of a parallel job.",
    .example = "tare merge -o all.data rank-*.data",
    .flags = flags,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run,
};
