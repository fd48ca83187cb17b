#include "cli/command.h"
#include "profile/live.h"
#include "profile/reader.h"

#include <stdio.h>
#include <string.h>

static int run(int count, char **operands) {
    const char *recording = count == 2 ? operands[0] : DEFAULT_PROFILE,
               *request = operands[count - 1];
    if (strcmp(request, "start") != 0 && strcmp(request, "stop") != 0 &&
        strcmp(request, "reset") != 0)
        return complain(EXIT_USAGE, "'%s' is not start, stop or reset", request);
    struct error error;
    bool was_on;
    char *socket = profile_socket(recording, &error);
    bool done = socket && live_control(socket, request, recording, &was_on, &error);
    free(socket);
    if (!done)
        return complain(EXIT_USAGE, "%s", error.text);
    puts(was_on ? "on" : "off");
    return 0;
}

const struct command ctl_command = {
    .name = "ctl",
    .summary = "start, stop or reset a recording that is going on",
    .operands = "[FILE|PID] start|stop|reset",
    .description = "Prints whether recording was on or off before. Stopping keeps the figures, and "
                   "resetting makes them zero. "
                   "The probes stay in the program either way.",
    .example = "tare ctl tare.data reset",
    .flags = (const struct flag[]){{0}},
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
