// The C library calls back while it is on the path already. It does so from an inner function,
// which must not take the place of the one that the program called.
// flags: -pthread
// exit: 0
// calls: pthread_once 2
// path: main;pthread_once;outer 1
// path: pthread_once;inner 1
#include "parts/case.h"

#include <pthread.h>

static volatile int runs;

NOINLINE void inner(void) {
    runs++;
}

NOINLINE void outer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK(pthread_once(&once, inner) == 0);
}

int main(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK(pthread_once(&once, outer) == 0 && runs == 1);
    return 0;
}
