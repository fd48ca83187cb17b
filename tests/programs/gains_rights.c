// Runs a set-user-id copy of itself again and again. Many arguments make each exec slow to begin.
#include "../cases/parts/case.h"

#include <sys/wait.h>

enum { RUNS = 20, ARGUMENTS = 40000 };

int main(int argc, char **argv) {
    static char *arguments[ARGUMENTS + 1];
    if (argc == ARGUMENTS) {
        CHECK(geteuid() != getuid() && *argv[argc - 1] == 'x' && getenv("KEPT"));
        return 0;
    }
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = "x";
    for (int i = 0; i < RUNS; i++) {
        int status;
        if (fork() == 0)
            CHECK(execve(argv[1], arguments, (char *[]){"KEPT=1", NULL}) == 0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    return 0;
}
