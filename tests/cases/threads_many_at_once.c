// More threads at once than have their tables mapped from the start.
// flags: -pthread
// exit: 0
// path: worker;step 20000
#include "parts/case.h"

#include <pthread.h>

enum { THREADS = 200 };

static pthread_barrier_t all_running;

NOINLINE void step(volatile long *steps) {
    ++*steps;
}

NOINLINE void *worker(void *unused) {
    volatile long steps = 0;
    pthread_barrier_wait(&all_running);
    for (int i = 0; i < 100; i++)
        step(&steps);
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_running, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
