// What a stopped thread's registers say of the system call that it is in.
#ifndef TARE_RECORD_ATTACH_REGISTERS_H
#define TARE_RECORD_ATTACH_REGISTERS_H

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/user.h>

// Results with which the kernel tells itself to make a call again; see its include/linux/errno.h.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

// Its number, or -1.
static inline long registers_call(const struct user_regs_struct *registers) {
    return (long)registers->orig_rax;
}

static inline bool registers_will_restart(const struct user_regs_struct *registers) {
    long cause = -(long)registers->rax;
    return registers_call(registers) >= 0 && cause >= ERESTARTSYS && cause <= ERESTART_RESTARTBLOCK;
}

// A stop makes epoll_wait and a few others fail with EINTR; see signal(7). After this they fail
// only if a handler runs, as they would have. Returns whether anything changed.
static inline bool registers_mend_call(struct user_regs_struct *registers) {
    long call = registers_call(registers);
    if (call < 0 || call == SYS_close || (long)registers->rax != -EINTR)
        return false;
    registers->rax = (unsigned long)-ERESTARTNOHAND;
    return true;
}

#endif
