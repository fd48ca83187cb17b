#include "record/sample/transfers.h"

#include "process/registers.h"
#include "process/task.h"
#include "process/tracee.h"
#include "record/sample/ignored_signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum { MEMORY_DEVICES = 1 }; // the major number of /dev/zero and /dev/urandom

enum medium { MEDIUM_OTHER, MEDIUM_MEMORY, MEDIUM_STREAM };

// A file is never cut short by a stop, and what does not block is short by right.
static enum medium medium_of(uint32_t tid, unsigned descriptor) {
    char path[64], text[256] = "", protocol[32] = "";
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/fd/%u", tid, descriptor);
    read_proc(text, sizeof text, "/proc/%u/fdinfo/%u", tid, descriptor);
    const char *flags = strstr(text, "flags:");
    if (!flags || stat(path, &status) != 0)
        return MEDIUM_OTHER;
    if (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES)
        return MEDIUM_MEMORY;
    if (strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK)
        return MEDIUM_OTHER;
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) || strstr(protocol, "TCP") ||
                   strstr(protocol, "STREAM")
               ? MEDIUM_STREAM
               : MEDIUM_OTHER;
}

static void read_pieces(struct transfer *transfer, uint32_t tid, uint64_t address, size_t count) {
    VEC_RESERVE(transfer->pieces, count); // the kernel has accepted the count
    if (tracee_read((pid_t)tid, address, transfer->pieces.items, count * sizeof(struct iovec)))
        transfer->pieces.count = count;
}

// Lists all that the call was to move, and chooses the call that moves one piece of it.
static void describe(struct transfer *transfer, uint32_t tid) {
    struct user_regs_struct *call = &transfer->call;
    struct msghdr message;
    switch (call->rax = call->orig_rax) {
    case SYS_getrandom:
        VEC_PUSH(transfer->pieces, (struct iovec){(void *)call->rdi, call->rsi});
        break;
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
        VEC_PUSH(transfer->pieces, (struct iovec){(void *)call->rsi, call->rdx});
        break;
    case SYS_writev:
        read_pieces(transfer, tid, call->rsi, call->rdx);
        call->rax = SYS_write;
        break;
    case SYS_sendmsg:
        if (tracee_read((pid_t)tid, call->rsi, &message, sizeof message))
            read_pieces(transfer, tid, (uintptr_t)message.msg_iov, message.msg_iovlen);
        call->rax = SYS_sendto;
        call->r10 = call->rdx;
        call->r8 = call->r9 = 0;
        break;
    default:
        break;
    }
}

static bool promises_all(const struct user_regs_struct *call, uint32_t tid) {
    if (call->rax == SYS_getrandom)
        return true;
    enum medium medium = medium_of(tid, (unsigned)call->rdi);
    if (call->rax == SYS_read)
        return medium == MEDIUM_MEMORY;
    if (call->rax == SYS_recvfrom)
        return medium && (int)call->r10 == MSG_WAITALL;
    return medium && (call->rax == SYS_write || !(call->r10 & MSG_DONTWAIT));
}

// Returns whether anything is left.
static bool advance(struct transfer *transfer, size_t done) {
    for (; transfer->next < transfer->pieces.count; transfer->next++) {
        struct iovec *piece = &transfer->pieces.items[transfer->next];
        if (done < piece->iov_len) {
            *piece = (struct iovec){(char *)piece->iov_base + done, piece->iov_len - done};
            return true;
        }
        done -= piece->iov_len;
    }
    return false;
}

static bool move_piece(struct transfer *transfer, uint32_t tid) {
    struct user_regs_struct call = transfer->call;
    const struct iovec *piece = &transfer->pieces.items[transfer->next];
    bool has_descriptor = call.rax != SYS_getrandom;
    *(has_descriptor ? &call.rsi : &call.rdi) = (uintptr_t)piece->iov_base;
    *(has_descriptor ? &call.rdx : &call.rsi) = piece->iov_len;
    call.rip -= SYSCALL_SIZE;
    transfer->entered = false;
    return ptrace(PTRACE_SETREGS, tid, 0, &call) == 0 && ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0;
}

bool transfer_is_cut(struct transfer *transfer, uint32_t tid,
                     const struct user_regs_struct *registers) {
    if ((int64_t)registers->rax <= 0)
        return false;
    transfer->returned = transfer->call = *registers;
    describe(transfer, tid);
    return advance(transfer, registers->rax) && promises_all(&transfer->call, tid);
}

bool transfer_resume(struct transfer *transfer, uint32_t tid,
                     const struct user_regs_struct *registers) {
    return transfer_is_cut(transfer, tid, registers) && move_piece(transfer, tid);
}

bool transfer_step(struct transfer *transfer, uint32_t tid, bool at_syscall) {
    if (at_syscall && !transfer->entered)
        return transfer->entered = ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0;
    struct user_regs_struct now;
    if (at_syscall && ptrace(PTRACE_GETREGS, tid, 0, &now) == 0) {
        size_t done = (int64_t)now.rax > 0 ? now.rax : 0;
        bool whole = done == transfer->pieces.items[transfer->next].iov_len;
        bool broken = done || registers_will_restart(&now) || (long)now.rax == -EINTR;
        transfer->returned.rax += done;
        if (advance(transfer, done) && (whole || (broken && only_ignored_signals_pend(tid))))
            return move_piece(transfer, tid);
    }
    ptrace(PTRACE_SETREGS, tid, 0, &transfer->returned);
    return false;
}
