// Prints what a program can see of how it was started.
#include "../cases/parts/case.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <sched.h>

int main(int argc, char **argv) {
    for (int i = 0; i < argc; i++)
        printf("argument %s\n", argv[i]);
    for (char **variable = environ; *variable; variable++)
        printf("variable %s\n", *variable);
    for (int descriptor = 0; descriptor < 4096; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("descriptor %d\n", descriptor);

    sigset_t blocked;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            printf("signal %d is %s\n", number,
                   action.sa_handler == SIG_IGN ? "ignored" : "caught");
        if (sigismember(&blocked, number))
            printf("signal %d is blocked\n", number);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        CHECK(getrlimit(resource, &limit) == 0);
        printf("limit %d is %lu\n", resource, limit.rlim_cur);
    }

    cpu_set_t cpus;
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    printf("%d CPUs, priority %d, umask %o, personality %x, process group %d\n", CPU_COUNT(&cpus),
           getpriority(PRIO_PROCESS, 0), umask(0), personality(0xffffffff), getpgrp());
    printf("%s children\n", waitpid(-1, NULL, WNOHANG | __WALL) < 0 ? "no" : "has");
    return 0;
}
