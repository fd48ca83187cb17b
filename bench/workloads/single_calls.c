// Prints the nanoseconds of a read of the cycle counter, of a call below `request`, and of a call
// outside it.
#include <stdio.h>
#include <time.h>

enum { REQUESTS = 2000, CALLS = 1000 };

#define OPAQUE __attribute__((noipa))

static volatile long sink;

OPAQUE static long step(long value) {
    sink = value;
    return value * 3 + 1000;
}

OPAQUE static void request(void) {
    for (long i = 0; i < CALLS; i++)
        step(i);
}

OPAQUE static void other_work(void) {
    for (long i = 0; i < CALLS; i++)
        step(i);
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_counter(void) {
    for (long i = 0; i < CALLS; i++)
        sink = (long)__builtin_ia32_rdtsc();
}

int main(void) {
    void (*const kinds[])(void) = {read_counter, request, other_work};
    for (int kind = 0; kind < 3; kind++) {
        double start = now_ns();
        for (int i = 0; i < REQUESTS; i++)
            kinds[kind]();
        printf("%f\n", (now_ns() - start) / REQUESTS / CALLS);
    }
}
