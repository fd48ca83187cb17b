// A collector's handler scans the thread's stack from where it finds itself, whatever the thread
// was doing: here, making the first calls of many paths.
// exit: 0
// calls: level_1 4096
#include "parts/case.h"

#include <signal.h>
#include <stdint.h>
#include <sys/time.h>

enum { MOST_STACK = 1 << 20 };

static uintptr_t top;
static volatile sig_atomic_t strayed;

static void scan(int number) {
    strayed |= top - (uintptr_t)&number >= MOST_STACK;
}

NOINLINE static void level_0(void) {
    NO_TAIL_CALL();
}

#define WAY(name, next)                                                                            \
    NOINLINE static void name(void) {                                                              \
        next();                                                                                    \
        __asm__ volatile("" : : "r"(name));                                                        \
    }

// Each level doubles the paths.
#define LEVEL(number, below)                                                                       \
    WAY(left_##number, level_##below)                                                              \
    WAY(right_##number, level_##below)                                                             \
    NOINLINE static void level_##number(void) {                                                    \
        left_##number();                                                                           \
        right_##number();                                                                          \
        NO_TAIL_CALL();                                                                            \
    }

// clang-format off
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6)
LEVEL(8, 7) LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12)

int main(void) {
    // clang-format on
    const struct timeval often = {.tv_usec = 100};
    top = (uintptr_t)__builtin_frame_address(0);
    signal(SIGALRM, scan);
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    level_13();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CHECK(!strayed);
    return 0;
}
