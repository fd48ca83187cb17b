// Makes calls that a stop would break, between bursts of work, and takes no account of that.
#include "../cases/parts/case.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 4 << 20, ROUNDS = 25, WAITS = 1500, SIGNALS = 100000 };

static unsigned char sent[SIZE], received[SIZE];
static volatile sig_atomic_t handled;

static void *read_pipe(void *end) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        for (ssize_t done = 0, got; done < SIZE; done += got)
            CHECK((got = read(*(int *)end, received + done, (size_t)(SIZE - done))) > 0);
        CHECK(memcmp(sent, received, SIZE) == 0);
    }
    return NULL;
}

static void *read_socket(void *end) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        CHECK(recv(*(int *)end, received, SIZE, MSG_WAITALL) == SIZE);
        CHECK(memcmp(sent, received, SIZE) == 0);
    }
    return NULL;
}

static void transfer(void) {
    struct iovec pieces[] = {{sent, SIZE / 4}, {sent, 0}, {sent + SIZE / 4, SIZE - SIZE / 4}};
    int pipe_ends[2], socket_ends[2], zeros = open("/dev/zero", O_RDONLY);
    CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
    for (int round = 0; round < ROUNDS; round++)
        CHECK(read(zeros, sent, SIZE) == SIZE && getrandom(sent, SIZE / 2, 0) == SIZE / 2);
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, read_pipe, pipe_ends) == 0);
    for (int round = 0; round < ROUNDS; round++)
        CHECK(write(pipe_ends[1], sent, SIZE) == SIZE && writev(pipe_ends[1], pieces, 3) == SIZE);
    CHECK(pthread_join(reader, NULL) == 0);
    CHECK(pthread_create(&reader, NULL, read_socket, socket_ends) == 0);
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
    for (int round = 0; round < ROUNDS; round++)
        CHECK(send(socket_ends[1], sent, SIZE, 0) == SIZE &&
              sendmsg(socket_ends[1], &message, 0) == SIZE);
    CHECK(pthread_join(reader, NULL) == 0);
}

static void wait_often(void) {
    int poller = epoll_create1(0);
    struct epoll_event event;
    for (int i = 0; i < WAITS; i++) {
        for (volatile int turn = 0; turn < 20000; turn++)
            continue;
        CHECK(epoll_pwait2(poller, &event, 1, &(struct timespec){.tv_nsec = 1000}, NULL) == 0);
    }
}

static void handle(int number) {
    (void)number;
    handled++;
}

int main(void) {
    transfer();
    wait_often();
    signal(SIGTRAP, handle);
    for (int i = 0; i < SIGNALS; i++)
        raise(SIGTRAP);
    CHECK(handled == SIGNALS);
    return 0;
}
