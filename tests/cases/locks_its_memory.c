// mlockall would fill the recording's sparse address space, and exhaust the machine.
// exit: 0
// calls: step 1
#include "parts/case.h"

#include <sys/mman.h>
#include <sys/resource.h>

static volatile long steps;

NOINLINE void step(void) {
    steps++;
}

int main(void) {
    enum { MOST_KILOBYTES = 200 << 10 };
    struct rusage usage;
    mlockall(MCL_CURRENT | MCL_FUTURE); // which only a privileged user may
    step();
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < MOST_KILOBYTES);
    return 0;
}
