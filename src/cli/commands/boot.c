#include "cli/recording.h"
#include "view/text/summary.h"

#include <string.h>

static const char *until;
static bool ascending;
static uint64_t limit = 30;

static const struct flag flags[] = {
    {"until", .value = "POINT",
     .help = "where start-up ends: exit, ready, listen, or a function's first call",
     .text = &until},
    {"ascending", .help = "put the costliest last", .on = &ascending},
    {"limit", 'n', "N", "show N functions, or all for 0", .number = &limit},
    {.group = recording_flags},
    {0},
};

static void print(FILE *out, const struct profile *profile, const char *path) {
    report_startup(out, profile, path, limit, ascending);
}

static enum boot_end end_named(const char *name) {
    static const char *const names[] = {
        [UNTIL_EXIT] = "exit", [UNTIL_READY] = "ready", [UNTIL_LISTEN] = "listen"};
    enum boot_end end = UNTIL_EXIT;
    while (end < UNTIL_FUNCTION && strcmp(name, names[end]) != 0)
        end++;
    return end;
}

static int run(int count, char **command) {
    (void)count;
    struct record_options options = recording_options(PROFILE_TICKS);
    options.until = until;
    options.boot = until ? end_named(until) : UNTIL_READY;
    return recording_launch(&options, command, print);
}

const struct command boot_command = {
    .name = "boot",
    .summary = "show where a program's start-up goes",
    .operands = "CMD...",
    .description = "Records from exec until the program is ready, prints the phases and the "
                   "functions, then takes the probes out and lets it carry on.\n"
                   "Without --until, start-up ends when the program exits or calls tare_ready(). "
                   "With --until ready, systemd's READY=1 ends it too.",
    .example = "tare boot -- python3 -c 'import asyncio'\ntare boot --until listen -- nginx -g "
               "'daemon off;'",
    .flags = flags,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .launches = true,
    .run = run,
};
