// What the cases that start other processes share.
#include "case.h"

#include <sys/wait.h>

static volatile int child_steps, parent_steps;

NOINLINE void child_step(void) {
    child_steps++;
}

NOINLINE int child_main(void *unused) {
    (void)unused;
    for (int i = 0; i < 10; i++)
        child_step();
    return 7;
}

NOINLINE void parent_step(void) {
    parent_steps++;
}

static INLINE void await(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}
