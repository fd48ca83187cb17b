#include "record/launch/recorder_client.h"

#include "record/messages.h"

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

bool client_start(struct recorder_client *link, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (link->recorder_pid = fork()) < 0)
        return fail(error, "cannot start the recorder: %s", strerror(errno));
    if (link->recorder_pid == 0) {
        close(ends[0]);
        recorder_main(link->recorder, ends[1]);
    }
    close(ends[1]);
    link->socket = ends[0];
    return true;
}

static void show_progress(const struct message *news, bool quiet) {
    if (news->kind == MESSAGE_WARNING || (news->kind == MESSAGE_REMARK && !quiet))
        fprintf(stderr, "tare: %s\n", news->message.text);
    else if (!quiet && isatty(STDERR_FILENO))
        fprintf(stderr,
                news->kind == MESSAGE_PLANNING ? "tare: planning %s, once..." : "\r\033[K%s",
                news->message.text);
}

void client_hear(struct recorder_client *link) {
    const struct record_options *options = &link->recorder->options;
    struct message news = {
        MESSAGE_RESULT, 0, {"the recorder has died, so the profile is not complete"}};
    bool alive = message_receive(link->socket, &news);
    if (news.kind != MESSAGE_RESULT) {
        show_progress(&news, options->quiet);
        return;
    }
    if (!alive) // it may have died too soon to say so
        link->recorder->arena->recorder |= FUTEX_OWNER_DIED;
    struct outcome outcome = {
        options->output, *news.message.text ? news.message.text : NULL, news.number, {0}};
    if (alive && !options->quiet)
        read_until(link->socket, &outcome.profile, SIZE_MAX);
    close(link->socket);
    link->socket = -1;
    link->recorder_stays = news.number || hears_notices(options);
    link->report(&outcome);
    VEC_FREE(outcome.profile);
}
