// Stack switching written by hand, as in coroutine libraries. FIBRE_LEAVE ends the switch.
#include "case.h"

// Saves this stack in *from and carries on with the stack `to`.
void fibre_switch(void **from, void *to);

__asm__(".text\n"
        ".p2align 4\n"
        ".globl fibre_switch\n"
        ".type fibre_switch, @function\n"
        "fibre_switch:\n"
        "   push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "   mov %rsp, (%rdi)\n"
        "   mov %rsi, %rsp\n"
        "   pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n" FIBRE_LEAVE "\n"
        ".size fibre_switch, . - fibre_switch\n"
        ".p2align 4\n");

enum { FIBRES = 3, STACK_WORDS = 8192 };

static struct fibre {
    void *stack[STACK_WORDS] __attribute__((aligned(16)));
    void *saved;
} fibres[FIBRES], *volatile running;

static void *scheduler;
static volatile long steps;

NOINLINE void work(void) {
    steps++;
}

NOINLINE void yield(void) {
    fibre_switch(&running->saved, scheduler);
    NO_TAIL_CALL();
}

NOINLINE void turn(void) {
    yield();
    work();
    NO_TAIL_CALL();
}

NOINLINE void body(void) {
    for (;;)
        turn();
}

NOINLINE void resume(struct fibre *fibre) {
    running = fibre;
    fibre_switch(&scheduler, fibre->saved);
    NO_TAIL_CALL();
}

NOINLINE void *schedule(void *unused) {
    for (int i = 0; i < FIBRES; i++) {
        resume(&fibres[i]);
        work();
    }
    return unused;
}

static INLINE void create_fibres(void) {
    for (int i = 0; i < FIBRES; i++) {
        fibres[i].stack[STACK_WORDS - 2] = (void *)body;
        fibres[i].saved = &fibres[i].stack[STACK_WORDS - 8];
    }
}
