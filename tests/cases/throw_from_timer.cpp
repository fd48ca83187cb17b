// A timer's handler throws at any instruction of a loop of tiny calls. The catcher's registers
// must come back through whichever probe was running.
// flags: -fnon-call-exceptions
// exit: 0
// calls: on_timeout 300
// path: main;attempt;survived 300
#include "parts/case.h"

#include <csignal>
#include <sys/time.h>

static volatile long spins, survivals;

extern "C" NOINLINE void on_timeout(int number) {
    throw number;
}

extern "C" NOINLINE void spin() {
    spins = spins + 1;
}

extern "C" NOINLINE void spin_twice() {
    spin();
    spin();
}

extern "C" NOINLINE void spin_for_ever() {
    struct itimerval once = {{0, 0}, {0, 200}};
    setitimer(ITIMER_REAL, &once, nullptr);
    for (;;)
        spin_twice();
}

static void (*volatile may_throw)() = spin_for_ever;

extern "C" NOINLINE void survived() {
    survivals = survivals + 1;
}

extern "C" NOINLINE long attempt(long a, long b, long c, long d, long e) {
    try {
        may_throw();
    } catch (int) {
        survived();
    }
    return (((a + survivals) ^ b) + c) * d - e;
}

int main() {
    struct sigaction action = {};
    action.sa_handler = on_timeout;
    action.sa_flags = SA_NODEFER;
    CHECK(sigaction(SIGALRM, &action, nullptr) == 0);
    for (long i = 0; i < 300; i++)
        CHECK(attempt(i, i + 1, i + 2, i + 3, i + 4) ==
              (((2 * i + 1) ^ (i + 1)) + i + 2) * (i + 3) - (i + 4));
    return 0;
}
