// Carries out a tracer's commands; see protocol/attach_commands.h.
#include "protocol/attach_commands.h"
#include "runtime/arena_mapping.h"
#include "runtime/install.h"
#include "runtime/intercepts.h"
#include "runtime/modules.h"
#include "runtime/patches/faults.h"
#include "runtime/patches/rewriting.h"
#include "runtime/requests.h"
#include "runtime/retired_stubs.h"
#include "runtime/shadow/region.h"
#include "runtime/start.h"
#include "runtime/thread.h"

#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <sys/stat.h>
#include <sys/time.h>

EXPORT struct attach_commands tare_runtime_commands;
static struct attach_commands commands __attribute__((alias(COMMANDS_SYMBOL)));

static bool needs_recording(uintptr_t address) {
    return is_in_runtime(address) && !is_in_call_for_tracer(address);
}

#define EACH_RESUMPTION(each)                                                                      \
    for (const struct resumption *each = commands.resumptions;                                     \
         each < commands.resumptions + commands.header.resumption_count; each++)

// Returns whether every thread is out.
static bool leave_stubs(bool mind_doubtful) {
    bool out = true;
    EACH_RESUMPTION (each) {
        uintptr_t *address = (uintptr_t *)each->place;
        if (needs_recording(*address) || !modules_move_out(address))
            out &= each->doubtful && !mind_doubtful;
    }
    return out;
}

static void release(void) {
    modules_forget();
    intercepts_end();
    regions_destroy();
    arena_unmap();
    runtime = (struct runtime){.generation = runtime.generation + 1};
}

static enum reply withdraw(bool mind_doubtful) {
    if (!runtime.arena)
        return REPLY_DONE;
    uint32_t owner = LOAD(runtime.arena->recorder);
    if (modules_are_patched() && !(owner & FUTEX_OWNER_DIED) && owner != commands.header.recorder)
        return REPLY_TAKEN;
    if (!modules_restore())
        return modules_are_settled() ? REPLY_FORBIDDEN : REPLY_BUSY;
    if (!leave_stubs(mind_doubtful))
        return REPLY_LINGERING;
    release();
    return REPLY_DONE;
}

// The kernel chooses the address.
static long open_socket(void) {
    struct command_header *header = &commands.header;
    long file = SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    header->address.sun_family = AF_UNIX;
    header->address_size = sizeof header->address;
    if (file < 0 ||
        (SYSTEM_CALL(SYS_bind, file, &header->address, sizeof header->address.sun_family) == 0 &&
         SYSTEM_CALL(SYS_getsockname, file, &header->address, &header->address_size) == 0))
        return file;
    SYSTEM_CALL(SYS_close, file);
    return -1;
}

// Anybody can send to the socket, so only the file that the tracer named is taken.
static long receive_file(long socket) {
    long found = -1;
    while (found < 0) {
        struct file_message rights = {0};
        struct msghdr message = {.msg_control = &rights, .msg_controllen = CMSG_LEN(sizeof(int))};
        struct stat status = {0};
        if (SYSTEM_CALL(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC) < 0)
            break;
        if (rights.header.type != SCM_RIGHTS)
            continue;
        if (SYSTEM_CALL(SYS_fcntl, rights.file, F_GET_SEALS) > 0 &&
            SYSTEM_CALL(SYS_fstat, rights.file, &status) == 0 &&
            status.st_ino == commands.header.arena_inode)
            found = rights.file;
        else
            SYSTEM_CALL(SYS_close, rights.file);
    }
    SYSTEM_CALL(SYS_close, socket);
    return found;
}

static enum reply open_file(void) {
    if (modules_are_patched() && LOAD(runtime.arena->recorder) == commands.header.recorder)
        return REPLY_JOINED;
    enum reply reply = withdraw(false);
    if (reply != REPLY_DONE)
        return reply;
    runtime.loader = (const struct r_debug *)commands.header.loader;
    if (!modules_are_settled())
        return REPLY_BUSY;
    if (!may_change_code())
        return REPLY_FORBIDDEN;
    commands.header.file =
        (int32_t)(commands.header.arena_inode
                      ? open_socket()
                      : SYSTEM_CALL(SYS_memfd_create, "tare", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    return commands.header.file < 0 ? REPLY_FAILED : REPLY_DONE;
}

// The path that loaded the runtime now leads elsewhere, and a debugger would hang in reading it.
static void forget_own_path(void) {
    static const char name[] = RUNTIME_NAME, loaded_from[] = "/proc/";
    for (struct link_map *map = runtime.loader->r_map; map; map = map->l_next)
        if (map->l_ld == _DYNAMIC && memcmp(map->l_name, loaded_from, strlen(loaded_from)) == 0)
            memcpy(map->l_name, name, sizeof name);
}

// This lets the tracer catch the thread without stopping it at each of the system calls before.
// Any other way to wait would, once interrupted, make the kernel forget the thread's own sleep.
static void pause_for_tracer(void) {
    STORE(commands.header.pausing, runtime.arena != NULL);
    while (LOAD(commands.header.pausing) && !recorder_is_gone())
        SYSTEM_CALL(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100});
}

static enum reply probe(void) {
    forget_own_path();
    const struct command_header *header = &commands.header;
    long file = header->arena_inode ? receive_file(header->file) : header->file;
    memcpy(runtime.arena_path, header->arena_path, sizeof runtime.arena_path);
    runtime.sandboxed = header->sandboxed;
    bool joined = file >= 0 && join_recording(file, header->pid);
    EACH_RESUMPTION (each)
        modules_move_in((uintptr_t *)each->place);
    faults_divert();
    pause_for_tracer();
    return joined ? REPLY_DONE : REPLY_FAILED;
}

static void run_command(void) {
    uint32_t *posted = &commands.header.command, command = LOAD(*posted);
    if (command > COMMAND_UNDER_WAY && COMPARE_AND_SWAP(*posted, command, COMMAND_UNDER_WAY)) {
        stubs_keep_entrances(commands.header.generates_code);
        rewriting_set_known(commands.header.writable_code);
        commands.header.reply = command == COMMAND_WITHDRAW ? withdraw(true)
                                : command == COMMAND_OPEN   ? open_file()
                                                            : probe();
        stubs_keep_entrances(false);
        rewriting_set_known(NULL);
        STORE(*posted, COMMAND_NONE);
        SYSTEM_CALL(SYS_futex, posted, FUTEX_WAKE_PRIVATE, INT32_MAX);
    }
    while (LOAD(*posted) == COMMAND_UNDER_WAY)
        SYSTEM_CALL(SYS_futex, posted, FUTEX_WAIT_PRIVATE, COMMAND_UNDER_WAY);
}

EXPORT void tare_runtime_safepoint(void) {
    run_command();
    if (modules_are_patched())
        thread_rejoin();
}

// A later stop may cut it short again, so it goes on for as long as bytes move.
EXPORT void tare_runtime_finish(const struct remainder *remainder, long *result) {
    for (uint64_t i = 0; i < remainder->count; i++) {
        const struct iovec *piece = &remainder->pieces[i];
        for (size_t done = 0; done < piece->iov_len;) {
            long moved = call_for_tracer(remainder->descriptor, (uintptr_t)piece->iov_base + done,
                                         piece->iov_len - done, remainder->flags, remainder->call);
            if (moved <= 0)
                return;
            done += (size_t)moved;
            *result += moved;
        }
    }
}
