// Tail calls at every depth leave their nodes behind in the shadow of the stack. What the C library
// later calls of itself, at those depths, must not pass for theirs.
// exit: 0
// calls: jumper 2490
// path: main;at_depth;jumper;end 2490
// calls: __strtol_internal 0
// calls: __strtod_internal 0
// calls: __uflow 0
#include "parts/case.h"

#include <alloca.h>

static volatile int sum;

NOINLINE int end(int value) {
    return sum += value;
}

static int (*volatile next)(int) = end;

NOINLINE int jumper(int value) {
    sum++;
    return next(value);
}

NOINLINE void at_depth(int size) {
    volatile char *room = alloca((size_t)size);
    *room = 0;
    jumper(size);
    NO_TAIL_CALL();
}

int main(void) {
    for (int round = 0; round < 10; round++) {
        for (int size = 16; size < 4000; size += 16)
            at_depth(size);
        int whole = 0;
        double real = 0;
        // NOLINTNEXTLINE(cert-err34-c): the insides of sscanf are the point.
        CHECK(sscanf("12 3.5", "%d %lf", &whole, &real) == 2);
    }
    return 0;
}
