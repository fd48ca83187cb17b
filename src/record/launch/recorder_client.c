#include "record/launch/recorder_client.h"

#include "record/messages.h"
#include "record/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void fill_closed_streams(void) {
    int file;
    while ((file = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && file <= STDERR_FILENO)
        continue;
    close(file);
}

bool client_start(struct recorder_client *client, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (client->recorder_pid = fork()) < 0)
        return fail(error, "cannot start the recorder: %s", strerror(errno));
    if (client->recorder_pid == 0) {
        close(ends[0]);
        recorder_main(client->recorder, ends[1]);
    }
    close(ends[1]);
    client->socket = ends[0];
    return true;
}

// A job in the background leaves the terminal's last line alone.
static void show_progress(char *text) {
    if (tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    for (char *letter = text; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
    fprintf(stderr, "\r\033[K%s%s", *text ? "tare: " : "", text);
}

static void show(struct message *message, bool quiet) {
    if (message->kind == MESSAGE_WARNING || (message->kind == MESSAGE_REMARK && !quiet))
        fprintf(stderr, "tare: %s\n", message->message.text);
    else if (message->kind == MESSAGE_PROGRESS && !quiet)
        show_progress(message->message.text);
}

void client_hear(struct recorder_client *client) {
    const struct record_options *options = &client->recorder->options;
    struct message message = {
        MESSAGE_RESULT, 0, {"the recorder has died, so the profile is not complete"}};
    bool alive = message_receive(client->socket, &message);
    if (message.kind != MESSAGE_RESULT) {
        show(&message, options->quiet);
        return;
    }
    if (!alive && client->recorder->arena) // it may have died too soon to say so
        client->recorder->arena->recorder |= FUTEX_OWNER_DIED;
    struct outcome outcome = {
        options->output, *message.message.text ? message.message.text : NULL, message.number, {0}};
    if (alive && !options->quiet)
        read_until(client->socket, &outcome.profile, SIZE_MAX);
    close(client->socket);
    client->socket = -1;
    client->recorder_stays = message.number || hears_notices(options);
    client->report(&outcome);
    VEC_FREE(outcome.profile);
}
