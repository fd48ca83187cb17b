#include "record/attach/session.h"

#include "base/output_name.h"
#include "record/attach/probing.h"
#include "record/harvest/saving.h"
#include "record/launch/recorder_client.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// The recorder finishes when it hears no more from us.
static void wait_for_end(struct recorder_client *link, int signals) {
    while (link->socket >= 0) {
        struct pollfd sources[] = {{signals, POLLIN, 0}, {link->socket, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents) {
            shutdown(link->socket, SHUT_WR);
            signals = -1;
        }
        if (sources[1].revents)
            client_hear(link);
    }
}

static bool record(struct recorder_client *link, struct error *error) {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    int signals = signalfd(-1, &held, SFD_CLOEXEC), status = 0;
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, NULL);
    signal(SIGCHLD, SIG_DFL);
    bool started = client_start(link, error);
    if (started) {
        wait_for_end(link, signals);
        waitpid(link->recorder_pid, &status, 0);
    }
    close(signals);
    const struct recorder *recorder = link->recorder;
    return started && (!status || probes_clean_up(recorder->options.target,
                                                  recorder->settings.runtime_path, error));
}

bool attach(const struct record_options *options, void (*report)(const struct outcome *),
            struct error *error) {
    fill_closed_streams();
    struct record_options named = *options;
    char *output = output_name(options->output, options->target, error),
         *command = task_command((uint32_t)options->target);
    named.output = output;
    struct recorder_client link = {.report = report};
    if (output && save_check(output, error))
        link.recorder = recorder_create(&named, command, error);
    bool done = link.recorder && link.recorder->arena && record(&link, error);
    if (link.recorder)
        recorder_destroy(link.recorder);
    free(command);
    free(output);
    return done;
}
