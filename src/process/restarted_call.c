// Only four calls are continued in this way; see restart_syscall(2).
#include "process/restarted_call.h"

#include "base/now.h"
#include "process/tracee.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

enum { MOST_DESCRIPTORS = 1 << 20 };

static bool is_readable(pid_t tid, uint64_t address) {
    char byte;
    return tracee_read(tid, address, &byte, sizeof byte);
}

static bool is_time(pid_t tid, uint64_t address) {
    struct timespec time;
    return tracee_read(tid, address, &time, sizeof time) && time.tv_sec >= 0 &&
           (uint64_t)time.tv_nsec < SECOND;
}

long restarted_call(pid_t tid, const uint64_t arguments[4]) {
    bool begins_with_address = is_readable(tid, arguments[0]);
    uint32_t second = (uint32_t)arguments[1], operation = second & (uint32_t)FUTEX_CMD_MASK;
    if (!begins_with_address && !second)
        return is_time(tid, arguments[2]) ? SYS_clock_nanosleep : SYS_poll;
    if (!begins_with_address)
        return SYS_restart_syscall;
    if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && is_time(tid, arguments[3]))
        return SYS_futex;
    if (arguments[1] <= MOST_DESCRIPTORS && (int)arguments[2] != 0 &&
        (!second || is_readable(tid, arguments[0] + second * sizeof(struct pollfd) - 1)))
        return SYS_poll;
    return is_time(tid, arguments[0]) ? SYS_nanosleep : SYS_restart_syscall;
}
