// A vfork child borrows its parent's stack and memory, and exits with a frame of its own open.
// exit: 0
// calls: leave 20
// calls: child_step 200
// path: main;spawn 20
// path: main;spawn;parent_step 20
#include "parts/children.h"

NOINLINE void leave(void) {
    _exit(child_main(NULL));
}

NOINLINE void spawn(void) {
    pid_t child = vfork();
    if (child == 0)
        leave();
    parent_step();
    await(child);
}

int main(void) {
    for (int i = 0; i < 20; i++)
        spawn();
    CHECK(child_steps == 200);
    return 0;
}
