// Code that is made at run time has no unwind table, and is part of its caller.
// exit: 0
// path: main;first;helper 100
// path: main;second;helper 100
#include "parts/case.h"

#include <string.h>
#include <sys/mman.h>

typedef void caller(void (*)(void));

// sub $0x48, %rsp; call *%rdi; add $0x48, %rsp; ret
static const char machine_code[] = "\x48\x83\xec\x48\xff\xd7\x48\x83\xc4\x48\xc3";
static volatile long steps;

NOINLINE void helper(void) {
    steps++;
}

NOINLINE void first(caller *generated) {
    generated(helper);
    NO_TAIL_CALL();
}

NOINLINE void second(caller *generated) {
    steps++;
    generated(helper);
    NO_TAIL_CALL();
}

int main(void) {
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, machine_code, sizeof machine_code);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    for (int i = 0; i < 100; i++) {
        first((caller *)code);
        second((caller *)code);
    }
    return 0;
}
