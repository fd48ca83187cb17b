// A function calls another on a stack of its own making, and its unwind table does not say so. By
// the table, its return address would lie in the guard page above that stack.
// exit: 0
// calls: guest 3
// path: guest;step 30
#include "parts/case.h"

#include <sys/mman.h>

enum { PAGE = 4096, SIZE = 16 * PAGE };

static volatile long steps;

NOINLINE void step(void) {
    steps++;
}

NOINLINE void guest(void) {
#pragma GCC unroll 1
    for (int i = 0; i < 10; i++)
        step();
    NO_TAIL_CALL();
}

void call_on(char *top, void (*function)(void));
__asm__(".text; .globl call_on; .type call_on, @function; call_on: .cfi_startproc;"
        "push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset %rbx, -16;"
        "mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp;"
        "pop %rbx; .cfi_adjust_cfa_offset -8; ret;"
        ".cfi_endproc; .size call_on, . - call_on");

int main(void) {
    for (int i = 0; i < 3; i++) {
        char *stack =
            mmap(NULL, SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(stack != MAP_FAILED && mprotect(stack + SIZE, PAGE, PROT_NONE) == 0);
        call_on(stack + SIZE, guest);
    }
    return 0;
}
