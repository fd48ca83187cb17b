// The system calls that the runtime must see, such as those that begin and end threads, processes
// and programs. A probe stands before each.
#include "runtime/calls/arguments.h"
#include "runtime/environment.h"
#include "runtime/heap/resident.h"
#include "runtime/limits.h"
#include "runtime/patches/faults.h"
#include "runtime/patches/rewriting.h"
#include "runtime/requests.h"
#include "runtime/shadow/bounds.h"
#include "runtime/thread.h"
#include "runtime/timing.h"
#include "runtime/tracing.h"

#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <unistd.h>

static long perform(struct saved *saved) {
    saved->performed = true;
    saved->number = (uint64_t)SYSTEM_CALL(
        (long)saved->number, saved->argument[0], saved->argument[1], saved->argument[2],
        saved->fourth_argument, saved->later_argument[0], saved->later_argument[1]);
    return (long)saved->number;
}

// The child's entry is claimed first, so that the recorder waits for it even if the parent exits.
static void fork_process(struct saved *saved) {
    struct arena *arena = runtime.arena;
    uint32_t child = process_claim();
    uint64_t start = arena->processes[child].start_ticks;
    long pid = perform(saved);
    if (pid == 0) {
        process_begin_forked(child);
        thread_find_position();
    } else if (child && pid > 0) {
        // The child may have ended already, and its entry be another's.
        if (!runtime.nested && arena->processes[child].start_ticks == start)
            COMPARE_AND_SWAP(arena->processes[child].pid, 0, (uint32_t)pid);
        announce_change();
    } else if (child) {
        STORE(arena->process_owners[child], 0);
    }
}

static void clone_task(struct saved *saved, uint64_t flags, uint64_t stack) {
    if (flags & CLONE_VM) {
        if (!(flags & (CLONE_SETTLS | CLONE_VFORK))) {
            local.shared = true;
            STORE(leaves_own_stack, false); // or both tasks could move to the same one
            FETCH_OR(this_process()->troubles, TROUBLE_SHARED_STORAGE);
        }
    } else if (!stack && !(flags & CLONE_SETTLS)) {
        // Any other child cannot return through the runtime, so its first probe notices.
        fork_process(saved);
    }
}

// Reading it is a twentieth of a brief process's life. That adds up in a build, and such a process
// cannot have used much.
static void note_peak(void) {
    enum { BRIEF_TICKS = 1 << 21, MANY_CHANGES = 200 }; // about a millisecond, and 100 processes
    if (LOAD(runtime.arena->changes) < MANY_CHANGES ||
        read_counter() - this_process()->start_ticks > BRIEF_TICKS)
        resident_note_peak();
}

// A child of vfork, or another task on this storage, is not the thread that the storage describes.
static bool is_own_task(void) {
    return SYSTEM_CALL(SYS_gettid) == local.thread->tid;
}

static void exec_program(struct saved *saved) {
    struct arena_process *process = this_process();
    bool own = is_own_task();
    if (own) {
        note_peak();
        process->exit_ticks = read_counter();
        STORE(process->in_exec, 1);
    }
    bool may_run =
        saved->number == SYS_execveat || SYSTEM_CALL(SYS_access, saved->argument[0], X_OK) == 0;
    if (may_run)
        limits_restore(own);
    // If it fails with the variables added, the program's own call gives the result.
    if (may_run && !LOAD(runtime.arena->childless))
        environment_exec(saved);
    perform(saved);
    if (own) {
        STORE(process->in_exec, 0);
        process->exit_ticks = 0;
    }
}

static void exit_thread(void) {
    if (local.shared && !is_own_task())
        return;
    runtime_leave(runtime_enter());
    thread_finish();
}

static bool forbids_counter(const struct saved *saved) {
    uint32_t option = (uint32_t)saved->argument[0];
    if (saved->number == SYS_seccomp)
        return option == SECCOMP_SET_MODE_STRICT;
    return (option == PR_SET_SECCOMP && saved->argument[1] == SECCOMP_MODE_STRICT) ||
           (option == PR_SET_TSC && saved->argument[1] == PR_TSC_SIGSEGV);
}

static void give_up_counter(struct saved *saved) {
    runtime_leave(runtime_enter());
    local.thread->no_counter = runtime.no_counter = true;
    if (perform(saved) != 0)
        local.thread->no_counter = runtime.no_counter = false;
    else if (runtime.settings.ticks || runtime.settings.timed || runtime.settings.tracing)
        FETCH_OR(this_process()->troubles, TROUBLE_NO_COUNTER);
}

static bool says_ready(const char *text, size_t size) {
    static const char line[] = "READY=1";
    const size_t length = sizeof line - 1;
    for (size_t i = 0; i + length <= size; i++)
        if ((!i || text[i - 1] == '\n') && memcmp(text + i, line, length) == 0 &&
            (i + length == size || text[i + length] == '\n'))
            return true;
    return false;
}

// The recorder would hear systemd's message too, but only after the program had run on.
static void send_message(struct saved *saved) {
    const struct msghdr *message =
        saved->number == SYS_sendmsg ? (const struct msghdr *)saved->argument[1] : NULL;
    long sent = perform(saved);
    if (sent <= 0 || sent > PAGE || (message && message->msg_iovlen != 1))
        return;
    if (says_ready(message ? message->msg_iov->iov_base : (const char *)saved->argument[1],
                   (size_t)sent))
        request_ready();
}

void on_syscall(struct saved *saved) {
    const struct clone_args *clone = (const struct clone_args *)saved->argument[0];
    saved->performed = false;
    if (!is_watched_syscall(saved->number, runtime.settings.until_notice) || !thread_ready())
        return;
    switch (saved->number) {
    case SYS_fork:
        fork_process(saved);
        break;
    case SYS_clone:
        clone_task(saved, saved->argument[0], saved->argument[1]);
        break;
    case SYS_clone3:
        // Programs ask whether it exists with a bad address or size.
        if (saved->argument[0] >= PAGE && (int64_t)saved->argument[0] > 0 &&
            saved->argument[1] >= CLONE_ARGS_SIZE_VER0)
            clone_task(saved, clone->flags, clone->stack);
        break;
    case SYS_execve:
    case SYS_execveat:
        exec_program(saved);
        break;
    case SYS_prlimit64:
        limits_change(saved);
        break;
    case SYS_prctl:
    case SYS_seccomp:
        if (saved->number == SYS_seccomp || (uint32_t)saved->argument[0] == PR_SET_SECCOMP) {
            STORE(runtime.sandboxed, true);
            arguments_stop_copying();
        }
        if (forbids_counter(saved))
            give_up_counter(saved);
        break;
    case SYS_ptrace:
        trace_alone(saved, perform);
        break;
    case SYS_sigaltstack:
        if (perform(saved) == 0)
            bounds_find_signal_stack();
        break;
    case SYS_rt_sigaction:
        faults_change_action(saved);
        break;
    case SYS_mlockall:
        limits_lock_memory(saved);
        break;
    case SYS_mprotect:
        rewriting_before_mprotect(saved);
        break;
    case SYS_madvise:
        rewriting_before_madvise(saved);
        break;
    case SYS_exit:
        exit_thread();
        break;
    case SYS_exit_group:
        note_peak();
        this_process()->exit_ticks = read_counter();
        break;
    case SYS_sendto:
    case SYS_sendmsg:
        send_message(saved);
        break;
    case SYS_listen:
        if (runtime.settings.until_listen && perform(saved) == 0)
            request_ready();
        break;
    default:
        break;
    }
}
