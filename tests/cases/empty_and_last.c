// A function of one byte ends its section, and takes its room from what follows and from start-up
// code.
// exit: 0
// calls: nothing 1000
#include "parts/case.h"

void nothing(void);

int main(void) {
    for (int i = 0; i < 1000; i++)
        nothing();
    return 0;
}

__attribute__((aligned(16))) NOINLINE void nothing(void) {
    NO_TAIL_CALL();
}
