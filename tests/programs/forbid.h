// For wrappers that run their arguments under a seccomp filter.
#include "../cases/parts/case.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int run_filtered(struct sock_filter *filter, unsigned short count, int argc, char **argv) {
    struct sock_fprog program = {count, filter};
    CHECK(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    return execvp(argv[1], argv + 1);
}
