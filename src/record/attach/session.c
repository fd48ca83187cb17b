#include "record/attach/session.h"

#include "base/output_name.h"
#include "record/attach/attachment.h"
#include "record/harvest/saving.h"
#include "record/launch/recorder_client.h"
#include "record/setup.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// The recorder finishes when it hears no more from us.
static void wait_for_end(struct recorder_client *client, int signals) {
    while (client->socket >= 0) {
        struct pollfd sources[] = {{signals, POLLIN, 0}, {client->socket, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents) {
            shutdown(client->socket, SHUT_WR);
            signals = -1;
        }
        if (sources[1].revents)
            client_hear(client);
    }
}

static bool record(struct recorder_client *client, struct error *error) {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    int signals = signalfd(-1, &held, SFD_CLOEXEC), status = 0;
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, NULL);
    signal(SIGCHLD, SIG_DFL);
    bool started = client_start(client, error);
    if (started) {
        wait_for_end(client, signals);
        waitpid(client->recorder_pid, &status, 0);
    }
    close(signals);
    const struct recorder *recorder = client->recorder;
    return started && (!status || attachment_clean_up(&recorder->options,
                                                      recorder->settings.runtime_path, error));
}

bool attach(const struct record_options *options, void (*report)(const struct outcome *),
            struct error *error) {
    fill_closed_streams();
    struct record_options named = *options;
    char *output = output_name(options->output, options->target, error),
         *command = task_command((uint32_t)options->target),
         *program = text_of("/proc/%d/exe", options->target);
    named.output = output;
    struct recorder_client client = {.report = report};
    if (output && save_check(output, error))
        client.recorder = recorder_create(&named, program, command, error);
    bool done = client.recorder && client.recorder->arena && record(&client, error);
    if (client.recorder)
        recorder_destroy(client.recorder);
    free(program);
    free(command);
    free(output);
    return done;
}
