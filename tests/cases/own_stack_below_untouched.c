// A program without signal handlers may count on what lies below the red zone of its threads' own
// stacks too, as one does that paints a stack to see how much of it is used.
// flags: -Wl,-z,now
// exit: 0
// calls: outer 2
// calls: inner 2
// calls: by_pointer 2
#include "parts/case.h"

#include <pthread.h>
#include <signal.h>

enum { RED_ZONE = 128, PAINTED = 8192, PATTERN = 0xa5 };

static unsigned char *deepest;

NOINLINE static void by_pointer(void) {
    __asm__ volatile("mov %%rsp, %0" : "=r"(deepest));
}

static void (*volatile pointer)(void) = by_pointer;

NOINLINE static void inner(void) {
    pointer();
    NO_TAIL_CALL();
}

NOINLINE static void outer(void) {
    inner();
    NO_TAIL_CALL();
}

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
