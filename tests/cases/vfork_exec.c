// A vfork child fails to exec, then succeeds with an empty environment.
// exit: 0
// calls: main 6
// calls: replace 10
// path: main;child_main;child_step 50
// path: main;spawn;parent_step 5
#include "parts/children.h"

NOINLINE void replace(char *path) {
    execve(path, (char *[]){path, "child", NULL}, (char *[]){NULL});
}

NOINLINE void spawn(char *self) {
    pid_t child = vfork();
    if (child == 0) {
        replace("/nonexistent");
        replace(self);
        _exit(1);
    }
    parent_step();
    await(child);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        CHECK(environ[0] == NULL);
        exit(child_main(NULL));
    }
    for (int i = 0; i < 5; i++)
        spawn(argv[0]);
    return 0;
}
