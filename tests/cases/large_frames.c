// Frames of megabytes, of varying size and with raised alignment must not pass for other stacks,
// nor be left open by a longjmp across them.
// exit: 0
// path: main;attempt;huge;varying;aligned;leaf 50
// path: main;attempt;leaf 50
#include "parts/case.h"

#include <setjmp.h>

static jmp_buf escape;

NOINLINE void leaf(volatile char *bytes) {
    bytes[0] = 1;
}

NOINLINE void aligned(int round) {
    volatile char bytes[64] __attribute__((aligned(4096)));
    leaf(bytes);
    if (round % 2)
        longjmp(escape, 1);
}

NOINLINE void varying(int round) {
    volatile char bytes[1 + round * 20000];
    bytes[0] = 0;
    aligned(round);
    CHECK(bytes[0] == 0);
}

NOINLINE void huge(int round) {
    volatile char bytes[3 << 20];
    bytes[round] = 0;
    varying(round);
    CHECK(bytes[round] == 0);
}

NOINLINE void attempt(int round) {
    volatile char byte;
    if (setjmp(escape) == 0)
        huge(round);
    leaf(&byte);
}

int main(void) {
    for (int round = 0; round < 50; round++)
        attempt(round);
    return 0;
}
