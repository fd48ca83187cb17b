#include "process/fragile_waits.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static bool is_socket(uint32_t tid, uint64_t descriptor) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/fd/%u", tid, (unsigned)descriptor);
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

// See signal(7).
bool task_wait_always_breaks(const struct task *task) {
    switch (task->call.number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
        return true;
    default:
        return false;
    }
}

// A socket may have a timeout, and a write may have done a part. The kernel makes all other calls
// again.
bool task_wait_is_fragile(const struct task *task) {
    switch (task->call.number) {
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_splice:
        return true;
    case SYS_read:
    case SYS_readv:
        return is_socket(task->tid, task->call.arguments[0]);
    default:
        return task_wait_always_breaks(task);
    }
}

bool thread_is_in_fragile_wait(uint32_t pid, uint32_t tid) {
    struct task task = {.pid = pid, .tid = tid};
    task_wait(&task, 'S');
    return task_wait_is_fragile(&task);
}

bool task_has_children(uint32_t pid, uint32_t tid) {
    char first[2];
    return read_proc(first, sizeof first, "/proc/%u/task/%u/children", pid, tid);
}
