// A signal comes at one instruction after another of a path's first calls and jumps, and its
// handler makes calls and jumps of its own. The trap flag makes it come there. flags: -D_GNU_SOURCE
// exit: 0
#include "parts/case.h"

#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, FINISHED = 3, EVERY_STEP = 100, MOST_STEPS = 1000 };

static volatile int sum, steps_left;

NOINLINE static void target(void) {
    sum += 3;
}

NOINLINE static void other(void) {
    sum += 5;
}

static void (*volatile to_target)(void) = target, (*volatile to_other)(void) = other;

NOINLINE static void jumper(void) {
    to_target();
}

NOINLINE static void handlers_jumper(void) {
    to_other();
}

static void (*volatile to_handlers_jumper)(void) = handlers_jumper;

static void on_step(int number, siginfo_t *step, void *context) {
    CHECK(number == SIGTRAP && step);
    if (--steps_left > 0)
        return;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    to_handlers_jumper();
    NO_TAIL_CALL();
}

NOINLINE static int interrupt_after(int steps) {
    steps_left = steps;
    __asm__ volatile("pushf; orw %0, (%%rsp); popf" : : "i"(TRAP_FLAG) : "cc", "memory");
    jumper();
    __asm__ volatile("pushf; andw %0, (%%rsp); popf" : : "i"(~TRAP_FLAG) : "cc", "memory");
    return steps_left > 0 ? FINISHED : 0;
}

int main(void) {
    int children = 0;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    for (int steps = 1, status = 0; WEXITSTATUS(status) != FINISHED && steps < MOST_STEPS;
         steps += 1 + steps / EVERY_STEP * 8, children++) {
        if (fork() == 0)
            _exit(interrupt_after(steps));
        CHECK(wait(&status) > 0 && WIFEXITED(status));
    }
    printf("calls: target %d\npath: interrupt_after;jumper;target %d\n", children, children);
    return 0;
}
