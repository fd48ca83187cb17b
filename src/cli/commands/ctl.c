#include "cli/command.h"
#include "model/writer.h"
#include "profile/live.h"
#include "profile/reader.h"

#include <stdio.h>
#include <string.h>

static const char *output = "snapshot.data";

static const struct flag flags[] = {
    {"output", 'o', "FILE", "where 'save' writes (default snapshot.data)", .text = &output},
    {0},
};

static int save(const char *recording) {
    struct profile profile = {0};
    struct error error;
    bool done =
        profile_read(&profile, recording, &error) &&
        (profile.live ||
         fail(&error, "the recording of %s has ended; its file has all there is", recording));
    profile.live = NULL; // or readers would ask the recorder again
    done = done && profile_write(&profile, output, &error);
    profile_free(&profile);
    if (!done)
        return complain(EXIT_USAGE, "%s", error.text);
    puts(output);
    return 0;
}

static int run(int count, char **operands) {
    const char *recording = count == 2 ? operands[0] : DEFAULT_PROFILE,
               *request = operands[count - 1];
    if (strcmp(request, "save") == 0)
        return save(recording);
    if (strcmp(request, "start") != 0 && strcmp(request, "stop") != 0 &&
        strcmp(request, "reset") != 0)
        return complain(EXIT_USAGE, "'%s' is not save, start, stop or reset", request);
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
    .summary = "start, stop, reset or save a recording that is going on",
    .operands = "[FILE|PID] start|stop|reset|save",
    .description = "Prints whether recording was on or off before. Stopping keeps the figures, and "
                   "resetting makes them zero. "
                   "The probes stay in the program either way. Saving writes the figures so far, "
                   "with the slowest and the traced calls, to a file of their own.",
    .example = "tare ctl tare.data reset",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
