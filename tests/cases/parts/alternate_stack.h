// Takes signals two frames down on an alternate stack. Every other handler leaves by siglongjmp.
#include "case.h"

#include <setjmp.h>
#include <signal.h>

enum { STACK_SIZE = 256 * 1024 };

static sigjmp_buf escape;
static volatile int handled, resumed, escaped;

NOINLINE void in_handler(void) {
    handled++;
}

NOINLINE void on_signal(int number) {
    in_handler();
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
    NO_TAIL_CALL();
}

NOINLINE void after_return(void) {
    resumed++;
}

NOINLINE void after_escape(void) {
    escaped++;
}

NOINLINE void interrupted(int number) {
    raise(number);
    after_return();
    NO_TAIL_CALL();
}

NOINLINE void one_round(void) {
    interrupted(SIGUSR1);
    if (sigsetjmp(escape, 1) == 0)
        interrupted(SIGUSR2);
    after_escape();
    NO_TAIL_CALL();
}

NOINLINE void *exercise(void *memory) {
    stack_t stack = {.ss_sp = memory, .ss_size = STACK_SIZE}, none = {.ss_flags = SS_DISABLE};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    for (int i = 0; i < 100; i++)
        one_round();
    CHECK(handled == 200 && resumed == 100 && escaped == 100);
    CHECK(sigaltstack(&none, NULL) == 0);
    return NULL;
}
