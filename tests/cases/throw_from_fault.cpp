// A handler turns a fault into an exception. The load that faults is its function's first
// instruction, which a probe displaces.
// flags: -fnon-call-exceptions
// exit: 0
// calls: on_fault 100
// path: main;attempt;middle;load 200
// path: main;attempt;survived 100
#include "parts/case.h"

#include <csignal>

static volatile long survivals;

extern "C" NOINLINE void on_fault(int number) {
    throw number;
}

extern "C" NOINLINE long load(volatile long *place) {
    return *place * 3 + 1000;
}

static long (*volatile may_throw)(volatile long *) = load;

extern "C" NOINLINE long middle(volatile long *place) {
    return may_throw(place) + 1;
}

extern "C" NOINLINE void survived() {
    survivals = survivals + 1;
}

extern "C" NOINLINE void attempt(volatile long *place) {
    try {
        CHECK(middle(place) == *place * 3 + 1001);
    } catch (int number) {
        CHECK(number == SIGSEGV);
        survived();
    }
}

int main() {
    struct sigaction action = {};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
    for (int i = 0; i < 200; i++)
        attempt(i % 2 ? &survivals : nullptr);
    CHECK(survivals == 100);
    return 0;
}
