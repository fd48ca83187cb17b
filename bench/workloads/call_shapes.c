// Prints the nanoseconds that one call of a given shape takes, in the slowest of its threads.
// Usage: call_shapes leaf|nested|tail|dispatch THREADS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CALLS = 20000000, MOST_THREADS = 64 };

#define OPAQUE __attribute__((noipa))

OPAQUE long leaf(long value) {
    return value * 3 + 1000;
}

OPAQUE long nested(long value) {
    return leaf(value) + 1;
}

OPAQUE long tail(long value) {
    return leaf(value + 1);
}

#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define FIFTY(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4)
#define QUARTER(f, n) FIFTY(f, n##0) FIFTY(f, n##1) FIFTY(f, n##2) FIFTY(f, n##3) FIFTY(f, n##4)
#define THOUSAND(f) QUARTER(f, 1) QUARTER(f, 2) QUARTER(f, 3) QUARTER(f, 4)
#define DEFINE(n)                                                                                  \
    OPAQUE long handler_##n(long value) {                                                          \
        return value * 3 + (n);                                                                    \
    }
#define LIST(n) handler_##n,

THOUSAND(DEFINE)

static long (*const handlers[])(long) = {THOUSAND(LIST)};

static void *make_calls(void *shape) {
    if (strcmp(shape, "leaf") == 0)
        for (long i = 0; i < CALLS; i++)
            leaf(i);
    if (strcmp(shape, "nested") == 0)
        for (long i = 0; i < CALLS; i += 2)
            nested(i);
    if (strcmp(shape, "tail") == 0)
        for (long i = 0; i < CALLS; i += 2)
            tail(i);
    if (strcmp(shape, "dispatch") == 0)
        for (long i = 0; i < CALLS; i++)
            handlers[i % 1000](i);
    return NULL;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    pthread_t threads[MOST_THREADS];
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    double start = now_ns();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, make_calls, argv[1]))
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (now_ns() - start) / CALLS);
    return 0;
}
