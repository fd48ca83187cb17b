// Threads are cancelled at any instruction of a loop of tiny calls, so most often inside a probe.
// flags: -fexceptions
// exit: 0
// path: worker;doomed 100
// path: worker;clean_up 100
#include "parts/cancel.h"

static volatile long spins;

NOINLINE void spin(void) {
    spins++;
}

NOINLINE void spin_twice(void) {
    spin();
    spin();
}

NOINLINE void doomed(void) {
    CHECK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
    ATOMIC_ADD(started, 1);
    for (;;)
        spin_twice();
}
