// Spends the same time on a CPU at the end of each of several kinds of stack, then sleeps.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

#ifndef SHARE_MS
#define SHARE_MS 70
#endif

enum { LEVELS = 1000 };

static volatile unsigned long sink;
static char bytes[1 << 22];

__attribute__((always_inline)) static inline long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

APART static void spin(void) {
    for (long end = cpu_ms() + SHARE_MS; cpu_ms() < end;)
        for (int i = 0; i < 200000; i++)
            sink++;
}

APART static void descend(int levels) {
    volatile char padding[200];
    padding[0] = 1;
    levels ? descend(levels - 1) : spin();
    sink += (unsigned long)padding[0];
}

// Further down than a sample copies.
APART static void deeply(void) {
    descend(LEVELS);
    sink++;
}

APART static int compare(const void *a, const void *b) {
    spin();
    return *(const int *)a - *(const int *)b;
}

APART static void through_libc(void) {
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    sink += (unsigned long)pair[0];
}

APART static void handler(int number) {
    spin();
    sink += (unsigned long)number;
}

APART static void by_signal(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    sink++;
}

// These two leave by a jump, so no stack shows them.
APART static void by_tail_call(void) {
    spin();
}

APART static void clear(size_t size) {
    memset(bytes, 0, size);
}

APART static void clearing(void) {
    for (long end = cpu_ms() + SHARE_MS; cpu_ms() < end;)
        clear(sizeof bytes);
}

// The kernel does not show a blocked thread's frame pointer, which this frame needs.
APART static void nap(size_t size) {
    volatile char *room = __builtin_alloca(size);
    room[0] = 1;
    usleep(150000);
    sink += (unsigned long)room[0];
}

int main(int count, char **words) {
    (void)words;
    nap((size_t)count * 1000); // first, so that the sampler is ready for the rest
    deeply();
    through_libc();
    by_signal();
    by_tail_call();
    clearing();
    sink++;
}
