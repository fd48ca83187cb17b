// Recurses into the guard page, where the fault may well come inside a probe, and recovers.
// exit: 0
// calls: on_overflow 5
// path: main;overflow_once;recovered 5
#include "parts/case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

static sigjmp_buf escape;
static volatile int bottomless = 1, recoveries;

NOINLINE void on_overflow(int number) {
    siglongjmp(escape, number);
}

NOINLINE void descend(void) {
    if (bottomless)
        descend();
    NO_TAIL_CALL();
}

NOINLINE void recovered(void) {
    recoveries++;
}

NOINLINE void overflow_once(void) {
    if (sigsetjmp(escape, 1) == 0)
        descend();
    recovered();
    NO_TAIL_CALL();
}

int main(void) {
    static char memory[64 * 1024];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    struct sigaction action = {.sa_handler = on_overflow, .sa_flags = SA_ONSTACK};
    struct rlimit limit = {1 << 20, 1 << 20};
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    for (int i = 0; i < 5; i++)
        overflow_once();
    CHECK(recoveries == 5);
    return 0;
}
