// A function that makes only tail calls is interrupted by a handler, which is also one of the many
// functions that it jumps to.
// exit: 0
// calls: dispatch 96
// calls: wake 108
// calls: target_1 12
// calls: target_7 12
// path: dispatch;target_4 12
// path: rounds;dispatch;wake 108
#include "parts/case.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

static volatile int woken, sum;

NOINLINE static void wake(int number) {
    woken = number;
}

#define TARGET(number)                                                                             \
    NOINLINE static void target_##number(int amount) {                                             \
        sum += amount * (number);                                                                  \
    }

// clang-format off
TARGET(1) TARGET(2) TARGET(3) TARGET(4) TARGET(5) TARGET(6) TARGET(7)

static void (*const volatile targets[])(int) = {
    wake, target_1, target_2, target_3, target_4, target_5, target_6, target_7};
// clang-format on

// It sets the timer itself, so that the signal finds it here.
NOINLINE static void dispatch(int turn) {
    static const struct itimerval soon = {.it_value.tv_usec = 200};
    long result = SYS_setitimer;
    woken = 0;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(ITIMER_REAL), "S"(&soon), "d"(0)
                     : "rcx", "r11", "memory");
    while (!woken)
        continue;
    targets[turn % 8](turn);
}

NOINLINE static void rounds(void) {
    for (int turn = 0; turn < 96; turn++)
        dispatch(turn);
    NO_TAIL_CALL();
}

int main(void) {
    signal(SIGALRM, wake);
    rounds();
    return 0;
}
