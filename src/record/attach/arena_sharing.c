#include "record/attach/arena_sharing.h"

#include "process/live_thread.h"
#include "record/calls/call_tables.h"
#include "record/catalogue.h"
#include "record/control/request_server.h"
#include "record/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void arena_offer(const struct recorder *recorder, struct command_header *header) {
    struct stat file;
    header->recorder = LOAD(recorder->arena->recorder);
    header->arena_inode =
        header->recorder && fstat(recorder->arena_file, &file) == 0 ? file.st_ino : 0;
}

static bool adopt(struct recorder *recorder, const struct command_header *header,
                  struct error *error) {
    char *path = text_of("/proc/%u/fd/%d", live_thread_of(header->pid), header->file);
    bool adopted = recorder_use_arena(recorder, open(path, O_RDWR | O_CLOEXEC), error);
    free(path);
    if (!adopted)
        return false;
    recorder->arena->childless = !recorder->options.children;
    const struct planned *planned; // which were added while the arena was another
    for (size_t i = 0; (planned = catalogue_at(recorder->catalogue, i)); i++)
        calls_add_module(recorder, planned);
    request_server_start(recorder);
    return true;
}

static bool shares_our_network(uint32_t pid) {
    struct stat ours, theirs;
    char *path = text_of("/proc/%u/ns/net", live_thread_of(pid));
    bool same = stat("/proc/self/ns/net", &ours) != 0 ||
                (stat(path, &theirs) == 0 && ours.st_ino == theirs.st_ino);
    free(path);
    return same;
}

// An abstract address holds only in one network namespace. From outside it, the process's own
// socket is borrowed to send with.
static int open_sender(const struct command_header *header) {
    if (shares_our_network(header->pid))
        return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int process = (int)syscall(SYS_pidfd_open, header->pid, 0);
    if (process < 0)
        return -1;
    int borrowed = (int)syscall(SYS_pidfd_getfd, process, header->file, 0);
    close(process);
    return borrowed;
}

static bool send_file(int file, struct command_header *header, struct error *error) {
    struct file_message rights = {
        {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS},
        file,
    };
    const struct msghdr message = {.msg_name = &header->address,
                                   .msg_namelen =
                                       at_most(header->address_size, sizeof header->address),
                                   .msg_control = &rights,
                                   .msg_controllen = sizeof rights};
    int sender = open_sender(header);
    bool sent = (sender >= 0 && sendmsg(sender, &message, MSG_DONTWAIT) == 0) ||
                fail(error, "process %u cannot share a recording (%s); attach to it alone",
                     header->pid, strerror(errno));
    if (sender >= 0)
        close(sender);
    return sent;
}

bool arena_share(struct recorder *recorder, struct command_header *header, struct error *error) {
    bool shared = header->arena_inode ? send_file(recorder->arena_file, header, error)
                                      : adopt(recorder, header, error);
    *header->arena_path = '\0';
    if (recorder->options.children)
        snprintf(header->arena_path, sizeof header->arena_path, "/proc/%d/fd/%d", getpid(),
                 recorder->arena_file);
    return shared;
}
