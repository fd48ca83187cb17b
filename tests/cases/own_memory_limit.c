// Lowers its own limits on memory, then uses most of what it left itself, and hands them on.
// exit: 0
// calls: allocate 2
#include "parts/case.h"

#include <sys/resource.h>

enum { LIMIT = 64 << 20 };

NOINLINE int allocate(size_t size) {
    void *volatile block = malloc(size);
    int allocated = block != NULL;
    free(block);
    return allocated;
}

int main(int argc, char **argv) {
    struct rlimit limit = {LIMIT, 2L * LIMIT};
    if (argc == 1)
        CHECK(setrlimit(RLIMIT_AS, &limit) == 0 && setrlimit(RLIMIT_DATA, &limit) == 0);
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    printf("%lu %lu\n", limit.rlim_cur, limit.rlim_max);
    if (argc > 1)
        return 0;
    CHECK(allocate(LIMIT / 2) && !allocate(LIMIT));
    fflush(stdout);
    execl(argv[0], argv[0], "again", (char *)NULL);
    return 2;
}
