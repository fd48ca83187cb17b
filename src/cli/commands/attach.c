#include "cli/recording.h"
#include "record/attach/session.h"
#include "record/clock.h"
#include "view/text/summary.h"

#include <unistd.h>

enum { MOST_SECONDS = 1000000000 };

static double duration;
static bool children;

static const struct flag flags[] = {
    {"duration", 'd', "SECONDS", "how long to record; without it, until Ctrl-C", .real = &duration,
     .least = 0.001, .most = MOST_SECONDS},
    {"children", .help = "also record every descendant, and those that are started later",
     .on = &children},
    {.group = recording_flags},
    {.group = sampling_flags},
    {0},
};

static bool saved;

static void report(const struct outcome *outcome) {
    saved = recording_report(outcome, report_summary);
}

static int record(const pid_t *pids, size_t count) {
    struct error error;
    struct record_options options = recording_options(PROFILE_SAMPLE);
    if (recording_conflict(&options))
        return complain(EXIT_USAGE, "%s", recording_conflict(&options));
    options.target = *pids;
    options.targets = pids;
    options.target_count = count;
    options.children = children;
    options.duration_ns = (uint64_t)(duration * SECOND);
    if (!attach(&options, report, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    return saved ? 0 : EXIT_USAGE;
}

static int run(int count, char **operands) {
    pid_t *pids = zeroed((size_t)count, sizeof *pids);
    int status = 0;
    for (int i = 0; i < count && !status; i++) {
        char *end;
        long pid = strtol(operands[i], &end, 10);
        if (*end || pid <= 0 || pid > INT_MAX)
            status =
                complain(EXIT_USAGE, "'%s' is not a process's number; find it with ps or pgrep",
                         operands[i]);
        else if (pid == getpid())
            status = complain(EXIT_USAGE, "process %ld is this tare; give another", pid);
        pids[i] = (pid_t)pid;
    }
    if (!status)
        status = record(pids, (size_t)count);
    free(pids);
    return status;
}

const struct command attach_command = {
    .name = "attach",
    .summary = "record programs that are already running",
    .operands = "PID...",
    .description = "Puts probes into each process, records them in one profile as 'tare run' "
                   "would, and takes them "
                   "out again after --duration or at Ctrl-C. "
                   "Their code is then as it was, byte for byte.",
    .example = "tare attach --duration 10 $(pidof memcached)\ntare attach --children $(cat "
               "/run/nginx.pid)",
    .flags = flags,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run,
};
