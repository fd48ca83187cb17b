#include "cli/recording.h"
#include "view/text/summary.h"

static bool paused;

static const struct flag flags[] = {
    {.group = recording_flags},
    {.group = sampling_flags},
    {"paused", .help = "start with recording off, until 'tare ctl start' or tare_start()",
     .on = &paused},
    {0},
};

static int run(int count, char **command) {
    (void)count;
    struct record_options options = recording_options(PROFILE_SAMPLE);
    options.paused = paused;
    return recording_launch(&options, command, report_summary);
}

const struct command run_command = {
    .name = "run",
    .summary = "run a program, and record its calls and their times",
    .operands = "CMD...",
    .description =
        "Counts every call in the program and its libraries, in all its threads and "
        "children, and samples where the time goes. "
        "The program needs no rebuild. Its input, output, environment and exit status "
        "stay its own.\n"
        "A profile that is already there is kept as FILE.old. In its name, %p is the pid "
        "of tare itself, which the shell gives as $!.",
    .example = "tare run ./program input.txt\ntare run -o build.data -- make -j2",
    .flags = flags,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .launches = true,
    .run = run,
};
