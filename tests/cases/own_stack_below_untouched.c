// A program without signal handlers may count on what lies below the red zone of its threads' own
// stacks too, as one does that paints a stack to see how much of it is used.
// flags: -Wl,-z,now
// exit: 0
// calls: outer 2
// calls: inner 2
// calls: by_pointer 2
#include "parts/first_calls.h"

#include <pthread.h>
#include <signal.h>

enum { PAINTED = 8192 };

NOINLINE static void *paint_and_call(void *unused) {
    volatile unsigned char *top;
    __asm__ volatile("mov %%rsp, %0" : "=r"(top));
    for (volatile unsigned char *byte = top - PAINTED; byte < top - RED_ZONE; byte++)
        *byte = PATTERN;
    outer();
    for (volatile unsigned char *byte = top - PAINTED; byte < deepest - RED_ZONE; byte++)
        CHECK(*byte == PATTERN);
    return unused;
}

int main(void) {
    pthread_t thread;
    signal(SIGPIPE, SIG_IGN);
    paint_and_call(NULL);
    CHECK(!pthread_create(&thread, NULL, paint_and_call, NULL) && !pthread_join(thread, NULL));
    return 0;
}
