// A crash handler lists the callers of a store that faulted, then lets it run again, as a
// collector's write barrier does. The store is its function's first instruction.
// flags: -rdynamic -ldl
// exit: 0
// calls: on_fault 20
// path: main;outer;middle;store 20
#include "parts/case.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static long *page;

static INLINE int lies_in(void *address, const char *function) {
    Dl_info place;
    return dladdr(address, &place) && place.dli_sname && strcmp(place.dli_sname, function) == 0;
}

NOINLINE void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    void *frames[16];
    CHECK(number == SIGSEGV && info->si_addr == page);
    // This handler, the signal's trampoline and the store come first.
    CHECK(backtrace(frames, 16) >= 6);
    CHECK(lies_in(frames[3], "middle") && lies_in(frames[4], "outer") &&
          lies_in(frames[5], "main"));
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
}

NOINLINE void store(volatile long *place, long value) {
    place[0] = value;
    place[1] = value;
}

NOINLINE void middle(long value) {
    store(page, value);
    NO_TAIL_CALL();
}

NOINLINE void outer(long value) {
    middle(value);
    NO_TAIL_CALL();
}

int main(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 1; i <= 20; i++) {
        CHECK(mprotect(page, PAGE, PROT_READ) == 0);
        outer(i);
        CHECK(page[0] == i && page[1] == i);
    }
    return 0;
}
