// Cancels threads that are inside `doomed`. The unwinder must reach the clean-up above it.
#include "case.h"

#include <pthread.h>

static int started, cleaned;

void doomed(void);
static void (*volatile may_unwind)(void) = doomed;

NOINLINE void clean_up(void *unused) {
    (void)unused;
    ATOMIC_ADD(cleaned, 1);
}

NOINLINE void *worker(void *unused) {
    pthread_cleanup_push(clean_up, NULL);
    may_unwind();
    pthread_cleanup_pop(0);
    return unused;
}

int main(void) {
    for (int i = 1; i <= 100; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
        while (ATOMIC_LOAD(started) < i)
            usleep(100);
        CHECK(pthread_cancel(thread) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
        CHECK(ATOMIC_LOAD(cleaned) == i);
    }
    return 0;
}
