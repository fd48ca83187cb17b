// Starts itself through each function of the C library that can, with the environment cleared.
// exit: 0
// calls: main 7
// path: main;child_main;child_step 60
// path: main;parent_step 1
#include "parts/children.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/syscall.h>

int main(int argc, char **argv) {
    if (argc > 1)
        exit(child_main(NULL));
    char *arguments[] = {argv[0], "child", NULL}, *empty[] = {NULL}, command[PATH_MAX];
    snprintf(command, sizeof command, "'%s' child", argv[0]);
    CHECK(clearenv() == 0);

    pid_t child;
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, arguments, empty) == 0);
    await(child);
    CHECK(posix_spawnp(&child, argv[0], NULL, NULL, arguments, empty) == 0);
    await(child);
    CHECK(posix_spawn(&child, "/nonexistent", NULL, NULL, arguments, empty) != 0);
    CHECK(system(command) == W_EXITCODE(7, 0));
    CHECK(pclose(popen(command, "r")) == W_EXITCODE(7, 0));
    if ((child = fork()) == 0)
        fexecve(open(argv[0], O_RDONLY), arguments, empty);
    await(child);
    if ((child = fork()) == 0)
        syscall(SYS_execve, argv[0], arguments, empty);
    await(child);
    parent_step();
    return 0;
}
