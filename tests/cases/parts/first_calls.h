// A chain of calls, direct and by pointer, that notes how deep it went.
#ifndef TARE_CASES_FIRST_CALLS_H
#define TARE_CASES_FIRST_CALLS_H

#include "case.h"

enum { RED_ZONE = 128, PATTERN = 0xa5 };

static unsigned char *deepest;

NOINLINE static void by_pointer(void) {
    __asm__ volatile("mov %%rsp, %0" : "=r"(deepest));
}

static void (*volatile pointer)(void) = by_pointer;

NOINLINE static void inner(void) {
    pointer();
    NO_TAIL_CALL();
}

NOINLINE static void outer(void) {
    inner();
    NO_TAIL_CALL();
}

#endif
