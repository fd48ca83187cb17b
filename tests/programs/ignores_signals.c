// Works in its first thread, while a second waits in epoll_wait and ignored signals keep coming.
// With "children" they are SIGCHLD. With "worker" a third thread works, and with "alone" the first
// is the only one, and makes the calls that a signal breaks itself. With "quiet" none comes, and
// with "late" the second thread starts half-way. If a file is named none comes either, and it goes
// on until that exists.
#include "../cases/parts/case.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { ROUNDS = 1500, SIZE = 1 << 20, WRITES = 100 };

static int poller, trigger = -1;

NOINLINE static void work(void) {
    for (volatile int turn = 0; turn < 50000; turn++)
        continue;
}

NOINLINE static void *keep_working(void *unused) {
    for (int i = 0; i < 2 * ROUNDS; i++) {
        if (i == ROUNDS)
            close(trigger);
        work();
    }
    return unused;
}

static void *wait_for_ever(void *unused) {
    struct epoll_event event;
    CHECK(epoll_wait(poller, &event, 1, -1) >= 0);
    return unused;
}

static void ignore(int number) {
#ifdef BY_SIGACTION
    sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
#else
    signal(number, SIG_IGN);
#endif
}

NOINLINE static void before(void) {
    for (int i = 0; i < 2 * ROUNDS; i++)
        work();
}

NOINLINE static void both_halves(void) {
    pthread_t waiter;
    before();
    CHECK(pthread_create(&waiter, NULL, wait_for_ever, NULL) == 0);
    keep_working(NULL);
    NO_TAIL_CALL();
}

// A child sends them, once this is closed.
static int prepare_signals(int number) {
    pid_t parent = getpid();
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (number != SIGCHLD)
        ignore(number);
    if (fork() != 0)
        return ends[1];
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 0);
    while (getppid() == parent && kill(parent, number) == 0)
        usleep(20);
    _exit(0);
}

static void wait_and_write(void) {
    static char bytes[SIZE];
    struct epoll_event event;
    int ends[2];
    for (int i = 0; i < ROUNDS; i++) {
        work();
        CHECK(epoll_pwait2(poller, &event, 1, &(struct timespec){.tv_nsec = 1000}, NULL) == 0);
    }
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], bytes, SIZE) > 0)
            continue;
        _exit(0);
    }
    for (int i = 0; i < WRITES; i++)
        CHECK(write(ends[1], bytes, SIZE) == SIZE);
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    pthread_t waiter, worker;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    poller = epoll_create1(0);
    if (strcmp(how, "late") == 0) {
        both_halves();
        return 0;
    }
    if (strcmp(how, "quiet") != 0)
        trigger = prepare_signals(strcmp(how, "children") == 0 ? SIGCHLD : SIGUSR1);
    if (argc > 2)
        trigger = -1;
    if (strcmp(how, "alone") == 0) {
        close(trigger);
        wait_and_write();
        return 0;
    }
    CHECK(pthread_create(&waiter, NULL, wait_for_ever, NULL) == 0);
    if (strcmp(how, "worker") == 0)
        CHECK(!pthread_create(&worker, NULL, keep_working, NULL) && !pthread_join(worker, NULL));
    else
        do
            keep_working(NULL);
        while (argc > 2 && access(argv[2], F_OK) != 0);
    return 0;
}
