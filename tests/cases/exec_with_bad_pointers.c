// Each gives EFAULT.
// exit: 0
// calls: try_exec 3
#include "parts/case.h"

#include <errno.h>
#include <sys/mman.h>

NOINLINE void try_exec(const char *path, char **arguments, char **environment) {
    CHECK(execve(path, arguments, environment) == -1 && errno == EFAULT);
}

int main(int count, char **arguments) {
    void *bad = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(count == 1);
    try_exec(bad, arguments, environ);
    try_exec("/bin/false", arguments, bad);
    try_exec("/bin/false", arguments, (char *[]){"A=1", bad, NULL});
    return 0;
}
