#include "record/stops/transfers.h"

#include "process/registers.h"
#include "process/tracee.h"
#include "record/stops/ignored_signals.h"

#include <sys/ptrace.h>

static bool begin_part(struct transfer *transfer, uint32_t tid) {
    const struct system_call *call = &transfer->part.call;
    struct user_regs_struct registers = transfer->returned;
    registers.rax = (uint64_t)call->number;
    registers.rdi = call->arguments[0];
    registers.rsi = call->arguments[1];
    registers.rdx = call->arguments[2];
    registers.r10 = call->arguments[3];
    registers.r8 = call->arguments[4];
    registers.r9 = call->arguments[5];
    registers.rip -= SYSCALL_SIZE;
    transfer->entered = false;
    return ptrace(PTRACE_SETREGS, tid, 0, &registers) == 0 &&
           ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0;
}

static bool find_next_part(struct transfer *transfer, uint32_t tid) {
    struct system_call call = registers_system_call(&transfer->returned);
    return (int64_t)transfer->returned.rax > 0 &&
           next_part_of(tid, &call, transfer->returned.rax, &transfer->part);
}

bool transfer_resume(struct transfer *transfer, uint32_t tid,
                     const struct user_regs_struct *registers) {
    transfer->returned = *registers;
    return transfer->is_under_way = find_next_part(transfer, tid) && begin_part(transfer, tid);
}

static void add_done(struct transfer *transfer, uint32_t tid, uint64_t done) {
    uint64_t place = transfer->part.length;
    unsigned length;
    if (!place)
        transfer->returned.rax += done;
    else if (tracee_read((pid_t)tid, place, &length, sizeof length))
        tracee_write((pid_t)tid, place, &(unsigned){length + (unsigned)done}, sizeof length);
}

// Returns whether another part is to follow.
static bool end_part(struct transfer *transfer, uint32_t tid, const struct user_regs_struct *now) {
    uint64_t done = (int64_t)now->rax > 0 ? now->rax : 0;
    bool broken = registers_will_restart(now) || (long)now->rax == -EINTR;
    add_done(transfer, tid, done);
    if (!done) // some kernels leave the cut as an error for the next recvmmsg
        return broken && only_ignored_signals_pend(tid);
    return (done >= transfer->part.size || only_ignored_signals_pend(tid)) &&
           find_next_part(transfer, tid);
}

bool transfer_step(struct transfer *transfer, uint32_t tid, bool at_syscall) {
    if (at_syscall && !transfer->entered)
        return transfer->entered = ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0;
    struct user_regs_struct now;
    if (at_syscall && ptrace(PTRACE_GETREGS, tid, 0, &now) == 0 && end_part(transfer, tid, &now))
        return begin_part(transfer, tid);
    ptrace(PTRACE_SETREGS, tid, 0, &transfer->returned);
    return false;
}
