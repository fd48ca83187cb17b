// Preloaded into tare attach, kills all of tare, or else its target, after an exact number of the
// recorder's dealings with the target. Without KILL_AT that number becomes the size of ./steps.
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pid_t command;
static long steps;

__attribute__((constructor)) static void remember_command(void) {
    command = getpid();
}

static long step(long result) {
    const char *at = getenv("KILL_AT"), *target = getenv("KILL_TARGET");
    if (getpid() == command)
        return result;
    long count = __atomic_add_fetch(&steps, 1, __ATOMIC_RELAXED);
    if (!at) {
        syscall(SYS_truncate, "steps", count);
    } else if (count == strtol(at, NULL, 10)) {
        kill(target ? (pid_t)strtol(target, NULL, 10) : command, SIGKILL);
        if (!target)
            raise(SIGKILL);
    }
    return result;
}

long ptrace(long request, long tid, long address, long data) {
    return step(syscall(SYS_ptrace, request, tid, address, data));
}

long process_vm_writev(long tid, long from, long sources, long to, long targets, long flags) {
    return step(syscall(SYS_process_vm_writev, tid, from, sources, to, targets, flags));
}
