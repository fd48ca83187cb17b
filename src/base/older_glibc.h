// What glibc 2.28 lacks. `make dist` includes this before every file, so no other file need know.
#ifndef TARE_BASE_OLDER_GLIBC_H
#define TARE_BASE_OLDER_GLIBC_H

#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 35)
#define MADV_POPULATE_WRITE 23
#endif

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void) {
    return (pid_t)syscall(SYS_gettid);
}

static inline int tgkill(pid_t pid, pid_t tid, int number) {
    return (int)syscall(SYS_tgkill, pid, tid, number);
}
#endif

#endif
