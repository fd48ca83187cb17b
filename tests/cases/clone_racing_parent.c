// Parent and child share thread-local storage and make calls at the same moment.
// exit: 0
// calls: main 1
#include "parts/case.h"

#include <sched.h>
#include <sys/wait.h>

NOINLINE long inner(long value) {
    NO_TAIL_CALL();
    return value + 1;
}

NOINLINE long outer(long value) {
    return inner(value) + inner(1);
}

NOINLINE int count_up(void *unused) {
    (void)unused;
    long value = 0;
    for (int i = 0; i < 3000000; i++)
        value = outer(value);
    return value != 9000000;
}

int main(void) {
    static char stack[128 * 1024] __attribute__((aligned(16)));
    int status;
    pid_t child = clone(count_up, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    CHECK(count_up(NULL) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return 0;
}
