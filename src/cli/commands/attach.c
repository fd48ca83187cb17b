#include "cli/recording.h"
#include "process/tracee.h"
#include "record/attach/session.h"
#include "record/clock.h"
#include "record/sample/instructions.h"
#include "view/text/summary.h"

enum { MOST_SECONDS = 1000000000 };

static double duration;

static const struct flag flags[] = {
    {"duration", 'd', "SECONDS", "how long to record; without it, until Ctrl-C", .real = &duration,
     .least = 0.001, .most = MOST_SECONDS},
    {.group = recording_flags},
    {.group = sampling_flags},
    {0},
};

static bool saved;

static void report(const struct outcome *outcome) {
    saved = recording_report(outcome, report_summary);
}

static int run(int count, char **operands) {
    (void)count;
    char *end;
    long pid = strtol(*operands, &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        return complain(EXIT_USAGE, "'%s' is not a process's number; find it with ps or pgrep",
                        *operands);
    struct error error;
    struct record_options options = recording_options(PROFILE_SAMPLE);
    bool untraced = options.no_probes && instructions_have_events((uint32_t)pid);
    if (!(untraced ? tracee_exists : tracee_check)((pid_t)pid, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    if (recording_conflict(&options))
        return complain(EXIT_USAGE, "%s", recording_conflict(&options));
    options.target = (pid_t)pid;
    options.duration_ns = (uint64_t)(duration * SECOND);
    if (!attach(&options, report, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    return saved ? 0 : EXIT_USAGE;
}

const struct command attach_command = {
    .name = "attach",
    .summary = "record a program that is already running",
    .operands = "PID",
    .description = "Puts probes into the process, records it as 'tare run' would, and takes them "
                   "out again after --duration or at Ctrl-C. "
                   "Its code is then as it was, byte for byte.",
    .example = "tare attach --duration 10 $(pidof memcached)",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
