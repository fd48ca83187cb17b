// These are the calls in which the kernel asks signal_pending after it has done a part. Reads and
// writes of files, tee, vmsplice and io_submit never do.
#include "record/stops/remainders.h"

#include "base/arithmetic.h"
#include "process/tracee.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum { MOST_BYTES = 0x7ffff000 }; // that one call moves; see write(2)
enum { MEMORY_DEVICES = 1, DEV_ZERO = 5, DEV_FULL = 7, DEV_RANDOM, DEV_URANDOM };
enum { URING_WAITS = 1 << 0, URING_EXTENDED = 1 << 3, URING_REGISTERED = 1 << 6 }; // its flags

enum medium { MEDIUM_OTHER, MEDIUM_MEMORY, MEDIUM_PIPE, MEDIUM_STREAM, MEDIUM_DATAGRAMS };

static enum medium medium_of(uint32_t tid, uint64_t descriptor) {
    char path[64], protocol[32] = "";
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/fd/%u", tid, (unsigned)descriptor);
    if (stat(path, &status) != 0)
        return MEDIUM_OTHER;
    if (S_ISSOCK(status.st_mode)) {
        getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
        return strstr(protocol, "TCP") || strstr(protocol, "STREAM") ? MEDIUM_STREAM
                                                                     : MEDIUM_DATAGRAMS;
    }
    if (!S_ISCHR(status.st_mode))
        return S_ISFIFO(status.st_mode) ? MEDIUM_PIPE : MEDIUM_OTHER;
    if (major(status.st_rdev) != MEMORY_DEVICES)
        return MEDIUM_STREAM;
    unsigned device = minor(status.st_rdev);
    return device == DEV_ZERO || (device >= DEV_FULL && device <= DEV_URANDOM) ? MEDIUM_MEMORY
                                                                               : MEDIUM_OTHER;
}

// What does not block is short by right.
static bool blocks(uint32_t tid, uint64_t descriptor, uint64_t message_flags) {
    char text[256];
    if (message_flags & MSG_DONTWAIT)
        return false;
    read_proc(text, sizeof text, "/proc/%u/fdinfo/%u", tid, (unsigned)descriptor);
    const char *flags = strstr(text, "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool writes_all(uint32_t tid, uint64_t descriptor, uint64_t flags) {
    enum medium medium = medium_of(tid, descriptor);
    return medium == MEDIUM_MEMORY ||
           ((medium == MEDIUM_PIPE || medium == MEDIUM_STREAM) && blocks(tid, descriptor, flags));
}

static bool waits_for_all(uint32_t tid, uint64_t descriptor, uint64_t flags) {
    return (flags & (MSG_WAITALL | MSG_OOB | MSG_ERRQUEUE)) == MSG_WAITALL &&
           medium_of(tid, descriptor) == MEDIUM_STREAM && blocks(tid, descriptor, flags);
}

// Takes `done` from the count in one argument. Returns whether any is left.
static bool shorten(struct next_part *part, size_t argument, uint64_t most, uint64_t done) {
    uint64_t *count = &part->call.arguments[argument];
    part->size = *count = excess(MIN(*count, most), done);
    return part->size;
}

// For a call that has an address in one argument, and its size in the next.
static bool rest_of_buffer(struct next_part *part, size_t address, uint64_t done) {
    part->call.arguments[address] += done;
    part->moves_bytes = address == 1;
    return shorten(part, address + 1, MOST_BYTES, done);
}

// Makes `part` a call of `number` for the first of the pieces that is not done.
static bool rest_of_pieces(uint32_t tid, struct next_part *part, long number, uint64_t flags,
                           const struct msghdr *message, uint64_t done) {
    struct iovec pieces[IOV_MAX];
    size_t count = MIN(message->msg_iovlen, IOV_MAX);
    uint64_t most = excess(MOST_BYTES, done);
    if (!tracee_read((pid_t)tid, (uintptr_t)message->msg_iov, pieces, count * sizeof *pieces))
        return false;
    for (const struct iovec *piece = pieces; piece < pieces + count; done -= piece++->iov_len) {
        if (done >= piece->iov_len)
            continue;
        part->call = (struct system_call){number,
                                          {part->call.arguments[0], (uintptr_t)piece->iov_base,
                                           MIN(piece->iov_len, done + most), flags}};
        return rest_of_buffer(part, 1, done);
    }
    return false;
}

// The media that cut these calls short have no offsets.
static bool rest_of_vector(uint32_t tid, struct next_part *part, long number, uint64_t done) {
    const uint64_t *arguments = part->call.arguments;
    struct msghdr message = {.msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2]};
    return rest_of_pieces(tid, part, number, 0, &message, done);
}

static bool read_message(uint32_t tid, uint64_t address, struct msghdr *message) {
    return tracee_read((pid_t)tid, address, message, sizeof *message);
}

static uint64_t once_connected(uint64_t flags) {
    return flags & ~(uint64_t)MSG_FASTOPEN;
}

static bool rest_of_messages(struct next_part *part, uint64_t most, uint64_t done) {
    uint64_t *arguments = part->call.arguments;
    arguments[1] += done * sizeof(struct mmsghdr);
    return shorten(part, 2, MIN((uint32_t)arguments[2], most), done);
}

// The last message that is counted may itself be short.
static bool rest_of_sendmmsg(uint32_t tid, struct next_part *part, uint64_t done) {
    const struct system_call call = part->call;
    uint64_t place = call.arguments[1] + (done - 1) * sizeof(struct mmsghdr);
    struct mmsghdr last;
    if (!tracee_read((pid_t)tid, place, &last, sizeof last))
        return false;
    if (medium_of(tid, call.arguments[0]) != MEDIUM_STREAM ||
        !rest_of_pieces(tid, part, SYS_sendto, once_connected(call.arguments[3]), &last.msg_hdr,
                        last.msg_len))
        return last.msg_len < MOST_BYTES && rest_of_messages(part, IOV_MAX, done);
    part->length = place + offsetof(struct mmsghdr, msg_len);
    return true;
}

// It moves what the pipe holds or has room for, and waits for the pipe only before the first byte.
static bool rest_of_splice(uint32_t tid, struct next_part *part, uint64_t done) {
    uint64_t *arguments = part->call.arguments;
    arguments[5] |= SPLICE_F_NONBLOCK;
    return shorten(part, 4, MOST_BYTES, done) && (medium_of(tid, arguments[2]) != MEDIUM_PIPE ||
                                                  medium_of(tid, arguments[0]) == MEDIUM_MEMORY);
}

static bool rest_of_events(struct next_part *part, uint64_t done) {
    uint64_t *arguments = part->call.arguments;
    arguments[2] -= done;
    arguments[3] += done * sizeof(struct io_event);
    return !arguments[4] && shorten(part, 1, UINT64_MAX, done);
}

static bool uring_waits(const uint64_t *arguments) {
    return arguments[3] & URING_WAITS && (uint32_t)arguments[2];
}

// Its result is how many it submitted, even if its wait was broken.
static bool rest_of_uring(struct next_part *part, uint64_t done) {
    uint64_t *arguments = part->call.arguments;
    bool has_submitted_all = done == (uint32_t)arguments[1];
    arguments[1] = 0;
    return has_submitted_all && uring_waits(arguments);
}

static bool may_wait_for(uint32_t tid, uint64_t timeout) {
    struct timespec time;
    return timeout && tracee_read((pid_t)tid, timeout, &time, sizeof time) &&
           (time.tv_sec || time.tv_nsec);
}

static bool find_part(uint32_t tid, const struct system_call *call, uint64_t done,
                      struct next_part *part) {
    const uint64_t *arguments = call->arguments, descriptor = arguments[0];
    struct msghdr message;
    switch (call->number) {
    case SYS_getrandom:
        return rest_of_buffer(part, 0, done);
    case SYS_getdents:
    case SYS_getdents64:
        part->call.arguments[2] = (uint32_t)arguments[2];
        return rest_of_buffer(part, 1, done);
    case SYS_read:
    case SYS_pread64:
        return rest_of_buffer(part, 1, done) && medium_of(tid, descriptor) == MEDIUM_MEMORY;
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        return rest_of_vector(tid, part, SYS_read, done) &&
               medium_of(tid, descriptor) == MEDIUM_MEMORY;
    case SYS_write:
    case SYS_pwrite64:
        return rest_of_buffer(part, 1, done) && writes_all(tid, descriptor, 0);
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
        return !(call->number == SYS_pwritev2 && arguments[5] & RWF_NOWAIT) &&
               rest_of_vector(tid, part, SYS_write, done) && writes_all(tid, descriptor, 0);
    case SYS_sendto:
        part->call.arguments[3] = once_connected(arguments[3]);
        return rest_of_buffer(part, 1, done) && writes_all(tid, descriptor, arguments[3]);
    case SYS_sendmsg:
        return read_message(tid, arguments[1], &message) &&
               rest_of_pieces(tid, part, SYS_sendto, once_connected(arguments[2]), &message,
                              done) &&
               writes_all(tid, descriptor, arguments[2]);
    case SYS_recvfrom:
        return rest_of_buffer(part, 1, done) && waits_for_all(tid, descriptor, arguments[3]);
    case SYS_recvmsg:
        return waits_for_all(tid, descriptor, arguments[2]) &&
               read_message(tid, arguments[1], &message) && !(message.msg_flags & MSG_CTRUNC) &&
               rest_of_pieces(tid, part, SYS_recvfrom, arguments[2], &message, done);
    case SYS_sendmmsg:
        return blocks(tid, descriptor, arguments[3]) && rest_of_sendmmsg(tid, part, done);
    case SYS_recvmmsg: // the kernel has counted its timeout down
        return !(arguments[3] & (MSG_WAITFORONE | MSG_ERRQUEUE)) &&
               (!arguments[4] || may_wait_for(tid, arguments[4])) &&
               rest_of_messages(part, UINT32_MAX, done) && blocks(tid, descriptor, arguments[3]);
    case SYS_sendfile: // the kernel has moved the offsets on; a pipe takes only what fits
        return shorten(part, 3, MOST_BYTES, done) && medium_of(tid, descriptor) != MEDIUM_PIPE;
    case SYS_copy_file_range:
        return shorten(part, 4, MOST_BYTES, done);
    case SYS_splice:
        return rest_of_splice(tid, part, done);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return rest_of_events(part, done);
    case SYS_io_uring_enter:
        return rest_of_uring(part, done);
    default:
        return false;
    }
}

bool next_part_of(uint32_t tid, const struct system_call *call, uint64_t done,
                  struct next_part *part) {
    *part = (struct next_part){.call = *call};
    return find_part(tid, call, done, part) && !unfinishable_call(tid, call);
}

static bool uring_has_timeout(uint32_t tid, const uint64_t *arguments) {
    struct {
        uint64_t mask, sizes, timeout;
    } extended; // see io_uring_enter(2)
    return arguments[3] & URING_EXTENDED &&
           (arguments[3] & URING_REGISTERED ||
            !tracee_read((pid_t)tid, arguments[4], &extended, sizeof extended) || extended.timeout);
}

// Nothing shows how much of a timeout is left, nor how much room there was for ancillary data, nor
// whether a timer has ended a wait for several completions.
const char *unfinishable_call(uint32_t tid, const struct system_call *call) {
    const uint64_t *arguments = call->arguments;
    struct msghdr message;
    switch (call->number) {
    case SYS_recvfrom:
        return arguments[3] & MSG_PEEK && waits_for_all(tid, arguments[0], arguments[3]) ? "recv"
                                                                                         : NULL;
    case SYS_recvmsg:
        return waits_for_all(tid, arguments[0], arguments[2]) &&
                       read_message(tid, arguments[1], &message) &&
                       (message.msg_control || arguments[2] & MSG_PEEK)
                   ? "recvmsg"
                   : NULL;
    case SYS_recvmmsg:
        return waits_for_all(tid, arguments[0], arguments[3]) ? "recvmmsg" : NULL;
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return arguments[1] > 1 && may_wait_for(tid, arguments[4]) ? "io_getevents" : NULL;
    case SYS_io_uring_enter:
        return uring_waits(arguments) &&
                       ((uint32_t)arguments[2] > 1 ||
                        ((uint32_t)arguments[1] && uring_has_timeout(tid, arguments)))
                   ? "io_uring_enter"
                   : NULL;
    default:
        return NULL;
    }
}
