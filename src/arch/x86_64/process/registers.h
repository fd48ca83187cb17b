// What a stopped thread's registers say of it, and of the system call that it is in.
#ifndef TARE_PROCESS_REGISTERS_H
#define TARE_PROCESS_REGISTERS_H

#include "process/task.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

// Results with which the kernel tells itself to make a call again; see its include/linux/errno.h.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

enum { SYSCALL_SIZE = 2 }; // of the instruction
enum { DWARF_REGISTERS = 17 };

static inline void registers_for_dwarf(const struct user_regs_struct *r,
                                       uint64_t values[DWARF_REGISTERS]) {
    const uint64_t ordered[DWARF_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                               r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                               r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(values, ordered, sizeof ordered);
}

static inline uint64_t registers_ip(const struct user_regs_struct *registers) {
    return registers->rip;
}

static inline uint64_t registers_sp(const struct user_regs_struct *registers) {
    return registers->rsp;
}

static inline uint64_t registers_storage(const struct user_regs_struct *registers) {
    return registers->fs_base;
}

static inline uint64_t registers_second_argument(const struct user_regs_struct *registers) {
    return registers->rsi;
}

// The system call's number, or -1.
static inline long registers_call(const struct user_regs_struct *registers) {
    return (long)registers->orig_rax;
}

static inline long registers_result(const struct user_regs_struct *registers) {
    return (long)registers->rax;
}

static inline struct system_call registers_system_call(const struct user_regs_struct *r) {
    return (struct system_call){registers_call(r), {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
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
