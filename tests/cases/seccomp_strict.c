// Strict seccomp allows four system calls, and takes away the cycle counter too.
// exit: 0
// calls: work 2000
// path: main;confined;work 1000
#include "parts/case.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static volatile long steps;

NOINLINE void work(void) {
    steps++;
}

NOINLINE void confined(void) {
    for (int i = 0; i < 1000; i++)
        work();
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
}

int main(void) {
    for (int i = 0; i < 1000; i++)
        work();
    // It fails where a container has set a filter already.
    (void)prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    confined();
    syscall(SYS_exit, steps != 2000);
}
