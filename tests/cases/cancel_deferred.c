// Threads are cancelled in a system call. The clean-up is reached by longjmp.
// exit: 0
// path: worker;doomed 100
// path: worker;clean_up 100
#include "parts/cancel.h"

NOINLINE void doomed(void) {
    ATOMIC_ADD(started, 1);
    for (;;)
        pause();
}
