// Traces busy children in each of the three ways, and fails if it is refused once.
#include "../cases/parts/case.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

enum { ROUNDS = 150 };

static void work(long microseconds) {
    for (clock_t end = clock() + microseconds; clock() < end;)
        continue;
}

int main(void) {
    int status;
    pid_t busy = fork();
    if (!busy) {
        work(100L * CLOCKS_PER_SEC);
        _exit(0);
    }
    bool refused = false;
    for (int i = 0; i < ROUNDS && !refused; i++) {
        work(500);
        refused = i % 2 ? ptrace(PTRACE_ATTACH, busy, 0, 0)
                        : ptrace(PTRACE_SEIZE, busy, 0, 0) || ptrace(PTRACE_INTERRUPT, busy, 0, 0);
        refused = refused || waitpid(busy, &status, 0) != busy || ptrace(PTRACE_DETACH, busy, 0, 0);
    }
    kill(busy, SIGKILL);
    CHECK(!refused);
    for (int i = 0; i < ROUNDS / 10; i++) {
        pid_t child = fork();
        if (!child) {
            work(2000);
            _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}
