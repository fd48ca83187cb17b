// Makes one kind of the calls that a stop would cut short, and takes no account of that. Given the
// name of a file too, it goes on until that exists.
#include "../cases/parts/case.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SIZE = 2 << 20, PIPE_SIZE = 1 << 20, ROUNDS = 40, MESSAGES = 512, EVENTS = 64 };

static char sent[SIZE], received[SIZE];
static struct iovec out[] = {{sent, SIZE / 4}, {sent, 0}, {sent + SIZE / 4, SIZE - SIZE / 4}},
                    in[] = {{received, 5}, {received + 5, SIZE - 5}};
static int ends[2], file;

static void check_received(size_t size) {
    CHECK(memcmp(sent, received, size) == 0);
    memset(received, 0, size);
}

static void *drain(void *size) {
    for (ssize_t done = 0, got; done < (ssize_t)size; done += got)
        CHECK((got = read(ends[0], received + done, (size_t)size - (size_t)done)) > 0);
    check_received((size_t)size);
    return NULL;
}

static void *feed(void *size) {
    for (size_t done = 0; done < (size_t)size; done += 4096)
        CHECK(write(ends[1], sent + done, 4096) == 4096);
    return NULL;
}

static pthread_t start_peer(int type, void *(*peer)(void *), size_t size) {
    pthread_t thread;
    CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
    CHECK(pthread_create(&thread, NULL, peer, (void *)size) == 0);
    return thread;
}

static void end_peer(pthread_t thread) {
    CHECK(pthread_join(thread, NULL) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void devices(void) {
    int zeros = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
    memset(received, 1, SIZE);
    CHECK(readv(zeros, in, 2) == SIZE && !memchr(received, 1, SIZE));
    CHECK(pread(noise, received, SIZE / 8, 0) == SIZE / 8 &&
          pread(zeros, received, SIZE, 0) == SIZE);
    CHECK(preadv(zeros, in, 2, 0) == SIZE && preadv2(zeros, in, 2, -1, 0) == SIZE);
    close(zeros);
    close(noise);
}

static void randomness(void) {
    CHECK(getrandom(received, SIZE, 0) == SIZE);
}

static void files(void) {
    int copy = memfd_create("copy", 0);
    off_t from = 0, to = 0;
    CHECK(sendfile(copy, file, &from, SIZE) == SIZE && from == SIZE);
    CHECK(lseek(copy, 0, SEEK_CUR) == SIZE && pread(copy, received, SIZE, 0) == SIZE);
    check_received(SIZE);
    CHECK(ftruncate(copy, 0) == 0 && lseek(file, 0, SEEK_SET) == 0);
    CHECK(copy_file_range(file, NULL, copy, &to, 2UL * SIZE, 0) == SIZE && to == SIZE);
    CHECK(pread(copy, received, SIZE, 0) == SIZE);
    check_received(SIZE);
    close(copy);
}

static void sending(void) {
    pthread_t peer = start_peer(SOCK_STREAM, drain, SIZE);
    CHECK(sendfile(ends[1], file, &(off_t){0}, SIZE) == SIZE);
    end_peer(peer);
    peer = start_peer(SOCK_STREAM, drain, SIZE);
    CHECK(pwritev2(ends[1], out, 3, -1, 0) == SIZE);
    end_peer(peer);
}

// Each call asks for more than the pipe has room for or holds, and must not wait for that.
static void splicing(void) {
    int through[2];
    CHECK(pipe(through) == 0 && fcntl(through[0], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
    CHECK(sendfile(through[1], file, &(off_t){0}, SIZE) == PIPE_SIZE);
    pthread_t peer = start_peer(SOCK_STREAM, drain, PIPE_SIZE);
    CHECK(splice(through[0], NULL, ends[1], NULL, SIZE, 0) == PIPE_SIZE);
    end_peer(peer);
    close(through[0]);
    close(through[1]);
}

static void receiving(void) {
    pthread_t peer = start_peer(SOCK_STREAM, feed, SIZE);
    CHECK(recvmsg(ends[0], &(struct msghdr){.msg_iov = in, .msg_iovlen = 2}, MSG_WAITALL) == SIZE);
    check_received(SIZE);
    end_peer(peer);
}

static void *feed_later(void *size) {
    usleep(20000);
    return feed(size);
}

// Only the first may be cut short, if it is sampled before it is seen waiting.
static void ancillary(void) {
    static int short_ones;
    char control[64];
    struct msghdr message = {
        .msg_iov = in, .msg_iovlen = 2, .msg_control = control, .msg_controllen = sizeof control};
    pthread_t peer = start_peer(SOCK_STREAM, feed_later, SIZE);
    ssize_t got = recvmsg(ends[0], &message, MSG_WAITALL);
    if (got != SIZE)
        CHECK(!short_ones++ && recv(ends[0], received, (size_t)(SIZE - got), MSG_WAITALL) > 0);
    end_peer(peer);
}

static void batches(void) {
    struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = out, .msg_iovlen = 2}},
                                 {.msg_hdr = {.msg_iov = out + 2, .msg_iovlen = 1}}};
    pthread_t peer = start_peer(SOCK_STREAM, drain, SIZE);
    CHECK(sendmmsg(ends[1], messages, 2, 0) == 2);
    CHECK(messages[0].msg_len == SIZE / 4 && messages[1].msg_len == SIZE - SIZE / 4);
    end_peer(peer);
}

static void list_datagrams(struct mmsghdr *messages, struct iovec *pieces, char *bytes) {
    for (int i = 0; i < MESSAGES; i++) {
        pieces[i] = (struct iovec){bytes + (size_t)i * (SIZE / MESSAGES), SIZE / MESSAGES};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
    }
}

static void *send_datagrams(void *unused) {
    struct mmsghdr messages[MESSAGES];
    struct iovec pieces[MESSAGES];
    list_datagrams(messages, pieces, sent);
    CHECK(sendmmsg(ends[1], messages, MESSAGES, 0) == MESSAGES);
    return unused;
}

static void datagrams(void) {
    struct mmsghdr messages[MESSAGES];
    struct iovec pieces[MESSAGES];
    list_datagrams(messages, pieces, received);
    pthread_t peer = start_peer(SOCK_DGRAM, send_datagrams, 0);
    CHECK(recvmmsg(ends[0], messages, MESSAGES, 0, NULL) == MESSAGES);
    CHECK(recv(ends[0], received, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
    check_received(SIZE);
    end_peer(peer);
}

static aio_context_t context;

static void *submit_reads(void *unused) {
    for (int i = 0; i < EVENTS; i++) {
        struct iocb request = {.aio_data = (uint64_t)i,
                               .aio_fildes = (uint32_t)file,
                               .aio_buf = (uintptr_t)received,
                               .aio_nbytes = SIZE / 16};
        CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
    }
    return unused;
}

static void completions(void) {
    struct io_event events[EVENTS];
    if (!context && syscall(SYS_io_setup, EVENTS, &context) != 0)
        return;
    pthread_t peer = start_peer(SOCK_STREAM, submit_reads, 0);
    CHECK(syscall(SYS_io_getevents, context, EVENTS, EVENTS, events, NULL) == EVENTS);
    for (int i = 0; i < EVENTS; i++)
        CHECK(events[i].data == (uint64_t)i);
    end_peer(peer);
}

static void ring(void) {
    struct io_uring_params layout = {0};
    int uring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (uring < 0)
        return;
    char *rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, uring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, uring, IORING_OFF_SQES);
    struct __kernel_timespec pause = {.tv_nsec = 30000};
    for (unsigned count = 1; count <= 100; count++) {
        *entry =
            (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&pause, .len = 1};
        *(unsigned *)(rings + layout.sq_off.tail) = count;
        CHECK(syscall(SYS_io_uring_enter, uring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
        CHECK(*(unsigned *)(rings + layout.cq_off.tail) == count);
        *(unsigned *)(rings + layout.cq_off.head) = count;
        for (volatile int turn = 0; turn < 20000; turn++)
            continue;
    }
    munmap(rings, 4096);
    munmap(entry, 4096);
    close(uring);
}

static void listing(void) {
    int folder = open("/usr/bin", O_RDONLY);
    CHECK(syscall(SYS_getdents64, folder, received, SIZE) > 0);
    CHECK(syscall(SYS_getdents64, folder, received, SIZE) == 0);
    close(folder);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*make)(void);
    } kinds[] = {{"devices", devices},     {"randomness", randomness},
                 {"files", files},         {"sending", sending},
                 {"splicing", splicing},   {"receiving", receiving},
                 {"ancillary", ancillary}, {"batches", batches},
                 {"datagrams", datagrams}, {"completions", completions},
                 {"ring", ring},           {"listing", listing}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    file = memfd_create("file", 0);
    CHECK(write(file, sent, SIZE) == SIZE);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(words[1], kinds[i].name) != 0)
            continue;
        for (int round = 0; round < ROUNDS || (count > 2 && access(words[2], F_OK)); round++)
            kinds[i].make();
        return 0;
    }
    return 1;
}
