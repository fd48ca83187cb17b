// Runs a child on a stack of its own with CLONE_FLAGS, behind the back of pthread_atfork.
#include "children.h"

#include <sched.h>

NOINLINE void spawn(void) {
    static char stack[128 * 1024] __attribute__((aligned(16)));
    await(clone(child_main, stack + sizeof stack, CLONE_FLAGS | SIGCHLD, NULL));
    parent_step();
    NO_TAIL_CALL();
}

int main(void) {
    for (int i = 0; i < 20; i++)
        spawn();
    CHECK(child_steps == (CLONE_FLAGS & CLONE_VM ? 200 : 0));
    return 0;
}
