#include "record/control/notify.h"

#include "base/vec.h"
#include "protocol/live_socket.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TEXT = 4096, MOST_FILES = 253, PATIENCE_SECONDS = 10 };

char *notify_name(pid_t recorder) {
    return text_of("@tare/notify/%d", recorder);
}

static socklen_t address_of(const char *name, struct sockaddr_un *address) {
    socklen_t size = live_address(name + 1, address);
    if (*name != '@')
        *address->sun_path = *name;
    return size;
}

int notify_listen(void) {
    char *name = notify_name(getpid());
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    free(name);
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, size) == 0)
        return listener;
    close(listener);
    return -1;
}

// Only root may send in another's name. The kernel puts the credentials first.
static void pass_on(struct msghdr message) {
    const char *name = getenv(NOTIFY_VARIABLE);
    if (!name || !*name)
        return;
    struct sockaddr_un address;
    message.msg_name = &address;
    message.msg_namelen = address_of(name, &address);
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    static const struct timeval patience = {PATIENCE_SECONDS, 0}; // with a queue that is full
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (sendmsg(sender, &message, 0) < 0 && errno != EAGAIN) {
        *(struct ucred *)CMSG_DATA(CMSG_FIRSTHDR(&message)) =
            (struct ucred){getpid(), geteuid(), getegid()};
        sendmsg(sender, &message, 0);
    }
    close(sender);
}

static void close_files(struct msghdr *message) {
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
        for (size_t i = 0;
             part->cmsg_type == SCM_RIGHTS && CMSG_LEN(i * sizeof(int)) < part->cmsg_len; i++)
            close(((int *)CMSG_DATA(part))[i]);
}

bool notify_hear(int listener, struct notice *notice) {
    static const char main_pid[] = "\nMAINPID=";
    char text[MOST_TEXT + sizeof "\n\n"] = "\n";
    _Alignas(struct cmsghdr) char
        extras[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_FILES * sizeof(int))];
    struct iovec body = {text + 1, MOST_TEXT};
    struct msghdr message = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = extras, .msg_controllen = sizeof extras};
    ssize_t length = recvmsg(listener, &message, MSG_CMSG_CLOEXEC);
    if (length < 0 || !CMSG_FIRSTHDR(&message))
        return false;
    notice->sender = (uint32_t)((const struct ucred *)CMSG_DATA(CMSG_FIRSTHDR(&message)))->pid;
    body.iov_len = (size_t)length;
    pass_on(message);
    close_files(&message);
    text[length + 1] = '\n';
    const char *successor = strstr(text, main_pid);
    notice->successor = successor ? (uint32_t)strtoul(successor + strlen(main_pid), NULL, 10) : 0;
    notice->ready = strstr(text, "\nREADY=1\n");
    return true;
}
