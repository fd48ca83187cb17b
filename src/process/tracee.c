#include "process/tracee.h"

#include "base/now.h"
#include "process/fragile_waits.h"
#include "process/live_thread.h"
#include "process/registers.h"
#include "process/task.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_SECONDS = 2, LONGEST_NAP_US = 1000 };

static const char *status_field(char *text, size_t size, pid_t pid, const char *field) {
    read_proc(text, size, "/proc/%d/status", pid);
    char *label = text_of("\n%s:\t", field);
    const char *line = strstr(text, label), *value = line ? line + strlen(label) : "";
    free(label);
    return value;
}

long tracee_status(pid_t pid, const char *field) {
    char text[8192];
    return strtol(status_field(text, sizeof text, pid, field), NULL, 10);
}

bool tracee_has_ended(pid_t tid) {
    char text[1024];
    return strchr("ZX", *status_field(text, sizeof text, tid, "State"));
}

static bool has_kill_pending(pid_t pid, const char *queue) {
    char text[8192];
    return strtoull(status_field(text, sizeof text, pid, queue), NULL, 16) >> (SIGKILL - 1) & 1;
}

// In the order in which the kernel goes through them. Any fatal signal reaches a thread as SIGKILL.
static bool is_ending(pid_t tid) {
    if (has_kill_pending(tid, "ShdPnd") || has_kill_pending(tid, "SigPnd"))
        return true;
    struct task task = task_open((uint32_t)tid, (uint32_t)tid);
    struct task_status status;
    bool exiting = task_read_status(&task, &status) && status.exiting;
    task_close(&task);
    return exiting || tracee_has_ended(tid);
}

static pid_t live_thread(pid_t pid) {
    return (pid_t)live_thread_of((uint32_t)pid);
}

bool tracee_is_ending(pid_t pid) {
    return is_ending(pid) && is_ending(live_thread(pid));
}

tids_t tracee_list_threads(pid_t pid) {
    tids_t tids = {0};
    char *path = text_of("/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        if (*entry->d_name != '.')
            VEC_PUSH(tids, (pid_t)strtol(entry->d_name, NULL, 10));
    if (tasks)
        closedir(tasks);
    free(path);
    return tids;
}

bool tracee_refusal(pid_t pid, int cause, struct error *error) {
    char scope[8];
    read_proc(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
    long tracer = tracee_status(live_thread(pid), "TracerPid"), owner = tracee_status(pid, "Uid");
    if (cause == ESRCH || tracee_is_ending(pid))
        return fail(error, "process %d has ended; start it again, or use 'tare run'", pid);
    if (cause == ETIMEDOUT)
        return fail(error, "a thread of process %d is stuck in the kernel; try again later", pid);
    if (tracer && tracer != gettid())
        return fail(error, "process %d is already traced by process %ld; detach that first", pid,
                    tracer);
    if (geteuid() && owner != geteuid())
        return fail(error, "process %d belongs to user %ld; run tare as that user or as root", pid,
                    owner);
    if (*scope == '3')
        return fail(error, "Yama forbids all tracing (kernel.yama.ptrace_scope is 3); start the "
                           "program with 'tare run'");
    if (*scope > '0')
        return fail(error,
                    "Yama forbids tracing process %d; run tare as root, or set "
                    "kernel.yama.ptrace_scope to 0",
                    pid);
    return fail(error, "cannot trace process %d: %s; run tare as root, with CAP_SYS_PTRACE", pid,
                strerror(cause));
}

bool tracee_exists(pid_t pid, struct error *error) {
    long process = tracee_status(pid, "Tgid");
    if (!process)
        return fail(error, "there is no process %d; find its number with ps or pgrep", pid);
    if (process != pid)
        return fail(error, "%d is a thread; give its process, %ld", pid, process);
    if (pid == getpid())
        return fail(error, "process %d is this tare; give another", pid);
    return !tracee_has_ended(live_thread(pid)) || tracee_refusal(pid, ESRCH, error);
}

bool tracee_check(pid_t pid, struct error *error) {
    if (!tracee_exists(pid, error))
        return false;
    // Reading memory takes the same permission as tracing.
    char byte;
    pid_t tid = live_thread(pid);
    if (tracee_status(tid, "TracerPid") || (!tracee_read(tid, 0, &byte, 1) && errno == EPERM))
        return tracee_refusal(pid, EPERM, error);
    return true;
}

// waitpid has no timeout, and never answers for a first thread that ends before the others.
int thread_wait(pid_t tid, uint64_t deadline_ns) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (long nap_us = 20;; nap_us += nap_us < LONGEST_NAP_US ? nap_us : 0) {
        int status;
        pid_t found = waitpid(tid, &status, __WALL | WNOHANG);
        if (found > 0 && WIFSTOPPED(status))
            return status;
        bool ended = found || (nap_us >= LONGEST_NAP_US && tracee_has_ended(tid));
        if (ended || now_ns() > deadline_ns) {
            errno = ended ? ESRCH : ETIMEDOUT;
            return -1;
        }
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = nap_us * MICROSECOND});
    }
}

// A signal that comes first is delivered, and the thread stops at the start of its handler.
static bool await_stop(struct stopped_thread *thread) {
    uint64_t deadline = now_ns() + (uint64_t)STOP_SECONDS * SECOND;
    int status;
    while ((status = thread_wait(thread->tid, deadline)) >= 0 &&
           status >> 16 != PTRACE_EVENT_STOP) {
        ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        ptrace(PTRACE_CONT, thread->tid, 0, WSTOPSIG(status));
    }
    if (status < 0 || ptrace(PTRACE_GETREGS, thread->tid, 0, &thread->registers) != 0)
        return false;
    thread->suspended = WSTOPSIG(status) != SIGTRAP;
    if (!thread->suspended && registers_mend_call(&thread->registers))
        ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->registers);
    return true;
}

static bool seize(pid_t tid) {
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0)
        return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
    int cause = errno;
    errno = tracee_has_ended(tid) ? ESRCH : cause;
    return false;
}

bool thread_stop(struct stopped_thread *thread, pid_t tid) {
    thread->tid = tid;
    return seize(tid) && await_stop(thread);
}

bool thread_stop_again(struct stopped_thread *thread, bool running) {
    return ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0 &&
           (running || ptrace(PTRACE_CONT, thread->tid, 0, 0) == 0) && await_stop(thread);
}

void thread_resume(const struct stopped_thread *thread) {
    // One that was killed meanwhile goes to its parent only once we have waited for it.
    if (ptrace(PTRACE_DETACH, thread->tid, 0, 0) != 0)
        waitpid(thread->tid, NULL, __WALL | WNOHANG);
}

static bool is_held(const struct tracee *tracee, size_t among, pid_t tid) {
    for (size_t i = 0; i < among; i++)
        if (tracee->threads.items[i].tid == tid)
            return true;
    return false;
}

// A thread in a fragile wait is traced for all the time that a signal's addressee is.
static enum hold_turn turn_of(uint32_t pid, uint32_t tid) {
    if (!thread_is_in_fragile_wait(pid, tid))
        return HELD_LAST;
    return tid == pid || task_has_children(pid, tid) ? HELD_SECOND : HELD_FIRST;
}

// Those that are not seized get the id 0. Returns 0 or a cause of failure.
static int seize_in_turn(struct stopped_thread *threads, size_t count) {
    int cause = 0;
    for (unsigned turn = HELD_FIRST; turn <= HELD_LAST; turn++) {
        for (struct stopped_thread *thread = threads; thread < threads + count; thread++) {
            if (thread->turn != turn || (!cause && seize(thread->tid)))
                continue;
            cause = cause || errno == ESRCH ? cause : errno;
            thread->tid = 0;
        }
    }
    return cause;
}

// Stops the threads that are not yet stopped. Returns 0 or a cause of failure.
static int stop_listed(struct tracee *tracee, bool *found_any) {
    size_t held = tracee->threads.count;
    tids_t tids = tracee_list_threads(tracee->pid);
    VEC_EACH (tid, tids)
        if (!is_held(tracee, held, *tid))
            VEC_PUSH(tracee->threads,
                     (struct stopped_thread){
                         .tid = *tid, .turn = turn_of((uint32_t)tracee->pid, (uint32_t)*tid)});
    int cause = tids.count
                    ? seize_in_turn(tracee->threads.items + held, tracee->threads.count - held)
                    : ESRCH;
    VEC_FREE(tids);
    *found_any = false;
    for (size_t i = held; i < tracee->threads.count; i++) {
        if (!tracee->threads.items[i].tid)
            continue;
        *found_any = true;
        if (await_stop(&tracee->threads.items[i]))
            tracee->threads.items[held++] = tracee->threads.items[i];
        else if (errno != ESRCH)
            cause = errno;
    }
    tracee->threads.count = held;
    return cause;
}

bool tracee_stop(struct tracee *tracee, struct error *error) {
    int cause = 0;
    for (bool more = true; !cause && more;) {
        cause = stop_listed(tracee, &more);
        // A listing can pass over threads while others end.
        more |= tracee_status(tracee->pid, "Threads") >
                (long)tracee->threads.count + tracee_has_ended(tracee->pid);
    }
    if (!cause && tracee->threads.count)
        return true;
    tracee_resume(tracee);
    return tracee_refusal(tracee->pid, cause ? cause : ESRCH, error);
}

void tracee_resume(struct tracee *tracee) {
    for (unsigned turn = HELD_LAST + 1; turn--;)
        VEC_EACH (thread, tracee->threads)
            if (thread->turn == turn)
                thread_resume(thread);
    VEC_FREE(tracee->threads);
}

bool tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size) {
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    return process_vm_writev(tid, &(struct iovec){(void *)bytes, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}
