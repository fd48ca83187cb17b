#include "profile/live.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const struct timeval PATIENCE = {.tv_sec = 10};

const char *live_cause(int number) {
    return number == EAGAIN ? "its recorder does not answer, and may be stopped" : strerror(number);
}

static bool connect_to(int descriptor, const char *socket) {
    struct sockaddr_un address;
    socklen_t size = live_address(socket, &address);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &PATIENCE, sizeof PATIENCE);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &PATIENCE, sizeof PATIENCE);
    return connect(descriptor, (struct sockaddr *)&address, size) == 0;
}

static bool send_request(int descriptor, const char *socket, const char *request, const char *name,
                         struct error *error) {
    // A file from elsewhere must not make us talk to some other service.
    if (strncmp(socket, "tare/", strlen("tare/")) != 0 || !connect_to(descriptor, socket))
        return fail(error,
                    "you have no recording going on for %s; start one with 'tare run' or "
                    "'tare attach'",
                    name);
    if (!live_peer_is_ours(descriptor))
        return fail(error, "%s is being recorded by another user", name);
    char *line = text_of("%s\n", request);
    bool sent = write_all(descriptor, line, strlen(line)) ||
                fail(error, "cannot reach %s: %s", name, live_cause(errno));
    free(line);
    return sent;
}

int live_ask(const char *socket_name, const char *request, const char *name, struct error *error) {
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        fail(error, "cannot reach %s: %s", name, strerror(errno));
    } else if (!send_request(descriptor, socket_name, request, name, error)) {
        close(descriptor);
        descriptor = -1;
    }
    return descriptor;
}

bool live_control(const char *socket, const char *request, const char *name, bool *was_on,
                  struct error *error) {
    int descriptor = live_ask(socket, request, name, error);
    if (descriptor < 0)
        return false;
    bytes_t answer = {0};
    size_t length = strlen("on\n");
    bool ok = read_until(descriptor, &answer, length) ||
              fail(error, "cannot reach %s: %s", name, live_cause(errno));
    if (ok && answer.count < length)
        ok = fail(error, "the recording of %s ended before it answered", name);
    *was_on = ok && memcmp(answer.items, "on\n", length) == 0;
    VEC_FREE(answer);
    close(descriptor);
    return ok;
}
