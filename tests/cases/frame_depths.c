// Calls from frames of every shape: with a frame pointer, with arguments on the stack, with an
// array of varying size in a cold part, and too large for a slot to be filled in advance.
// flags: -fno-omit-frame-pointer
// exit: 0
// path: main;pushes;many 100
// path: main;pushes;leaf 200
// path: main;allocates;leaf 210
// path: main;large;leaf 200
// path: main;large;getppid 100
// path: main;realigned;leaf 200
// path: main;other;leaf 400
#include "parts/case.h"

#include <alloca.h>

static volatile long sum;
static const void *volatile nothing; // for a constant, a compiler may make a copy of leaf

NOINLINE void leaf(const void *kept) {
    sum += kept != NULL;
}

static void (*volatile by_pointer)(const void *) = leaf;

NOINLINE void many(long a, long b, long c, long d, long e, long f, long g, long h) {
    sum += a + b + c + d + e + f + g + h;
}

NOINLINE void pushes(void) {
    leaf(nothing);
    many(sum, sum, sum, sum, sum, sum, sum, sum);
    by_pointer(NULL);
    NO_TAIL_CALL();
}

NOINLINE __attribute__((cold)) void seldom(void) {
    sum++;
}

NOINLINE void allocates(int round) {
    if (round % 10 == 0) {
        seldom();
        leaf(alloca(16 * (size_t)(round / 10 + 1)));
    }
    leaf(nothing);
    by_pointer(NULL);
    NO_TAIL_CALL();
}

NOINLINE void large(void) {
    char buffer[8192] = "";
    leaf(buffer);
    sum += getppid();
    by_pointer(buffer);
    NO_TAIL_CALL();
}

NOINLINE void realigned(int round) {
    _Alignas(64) char aligned[64] = "";
    leaf(aligned);
    by_pointer(alloca((size_t)round + 1));
    NO_TAIL_CALL();
}

// Leaves its node in the slots that the others would find if they were wrong about a depth.
NOINLINE void other(int round) {
    leaf(alloca(16 * (size_t)(round % 16 + 1)));
    NO_TAIL_CALL();
}

int main(void) {
    for (int round = 0; round < 100; round++) {
        other(round);
        pushes();
        other(round + 1);
        allocates(round);
        other(round + 2);
        large();
        other(round + 3);
        realigned(round);
    }
    return 0;
}
