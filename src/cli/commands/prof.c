#include "view/text/prof.h"
#include "cli/input.h"
#include "profile/plan9/reader.h"

enum { DEFAULT_TABSTOP = 4 };

static bool as_tree, expand, raw;

static const struct flag flags[] = {
    {"tree", 'd', .help = "print the call tree, with inclusive times", .on = &as_tree},
    {"recursion", 'r', .help = "with -d, expand recursive calls", .on = &expand},
    {"verbose", 'v', .help = "list the raw nodes before the flat table", .on = &raw},
    {0},
};

static size_t tabstop(void) {
    const char *setting = getenv("tabstop");
    long columns = setting ? strtol(setting, NULL, 0) : 0;
    return columns > 0 ? (size_t)columns : DEFAULT_TABSTOP;
}

static bool open_9front(struct input *input, struct plan9_tree *tree, const char *program,
                        const char *path) {
    struct error error;
    if (!program)
        return complain(false, "%s is a 9front profile; name its executable before it", path);
    if (!plan9_read(tree, &input->profile, path, program, &error))
        return complain(false, "%s", error.text);
    analysis_build(&input->analysis, &input->profile, NULL);
    return true;
}

static bool open_own(struct input *input, struct plan9_tree *tree, const char *path) {
    if (!input_open(input, path))
        return false;
    *tree = plan9_tree_of(&input->analysis, &input->analysis.tree);
    return true;
}

static int run(int count, char **operands) {
    const char *program = count > 1 ? operands[0] : NULL;
    const char *path = count ? operands[count - 1] : DEFAULT_PROFILE;
    struct input input;
    struct plan9_tree tree;
    bool is_own = !plan9_recognise(path);
    if (is_own ? !open_own(&input, &tree, path) : !open_9front(&input, &tree, program, path))
        return EXIT_USAGE;
    struct prof prof = {stdout, &tree, &input.analysis};
    if (raw && !as_tree)
        prof_print_raw(&prof);
    if (as_tree)
        prof_print_tree(&prof, expand, tabstop());
    else
        prof_print_flat(&prof);
    VEC_EACH (note, input.profile.notes)
        complain(0, "%s: %s", path, *note);
    if (input.analysis.all.uncounted)
        complain(0, "%s: Paths that only samples found have no count, and are shown with 0.", path);
    VEC_FREE(tree.nodes);
    input_close(&input);
    return 0;
}

const struct command prof_command = {
    .name = "prof",
    .summary = "print a profile as 9front's prof does",
    .operands = "[PROGRAM] [FILE]",
    .description = "FILE is a profile from 9front or from tare. One from 9front holds only "
                   "addresses, so it needs PROGRAM, the Plan 9 or ELF executable that wrote it.\n"
                   "The variable tabstop sets how many columns a tab stands for in the tree; the "
                   "default is 4.",
    .example = "tare prof 6.out prof.1234\ntare prof -d tare.data",
    .flags = flags,
    .most_operands = 2,
    .run = run,
};
