// A program drops the pages of its code to save memory, and then makes them execute-only.
// exit: 0
// path: main;outer;step 2
// path: main;late;step 1
#include "parts/case.h"

#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static volatile long steps;

NOINLINE void step(void) {
    steps++;
}

NOINLINE void outer(void) {
    step();
    NO_TAIL_CALL();
}

NOINLINE void late(void) {
    step();
    NO_TAIL_CALL();
}

static void (*volatile functions[])(void) = {outer, late};

int main(void) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *page = (void *)((uintptr_t)functions[0] / PAGE * PAGE);
    functions[0]();
    CHECK(madvise(page, PAGE, MADV_DONTNEED) == 0);
    functions[0]();
    CHECK(mprotect(page, PAGE, PROT_EXEC) == 0);
    functions[1]();
    return 0;
}
