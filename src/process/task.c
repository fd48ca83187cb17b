// The fields are those of proc(5).
#include "process/task.h"

#include "base/command_line.h"
#include "base/now.h"
#include "process/restarted_call.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIELD_STATE = 3,
    FIELD_PARENT,
    FIELD_FLAGS = 9,
    FIELD_USER_TIME = 14,
    FIELD_SYSTEM_TIME,
    FIELD_CPU = 39
};
enum { PF_EXITING = 0x4, PF_SIGNALED = 0x400 }; // as in the kernel's sched.h
enum { CPUCLOCK_PROF = 0, CPUCLOCK_SCHED = 2, CPUCLOCK_PID_SHIFT = 3 }; // and its posix-timers.h

static size_t read_text(int file, char *text, size_t size) {
    ssize_t length = pread(file, text, size - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return length < 0 ? 0 : (size_t)length;
}

size_t read_proc(char *text, size_t size, const char *format, ...) {
    char path[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = read_text(file, text, size);
    if (file >= 0)
        close(file);
    return length;
}

static int open_in(const struct task *task, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", task->pid, task->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

// The last of NSpid's ids is the one in the thread's own namespace.
uint32_t task_own_id(uint32_t pid, uint32_t tid) {
    char text[4096];
    read_proc(text, sizeof text, "/proc/%u/task/%u/status", pid, tid);
    char *line = strstr(text, "\nNSpid:");
    if (!line)
        return tid;
    *strchrnul(line + 1, '\n') = '\0';
    return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

static uint32_t outer_id(uint32_t pid, uint32_t inner) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *tasks = task_own_id(pid, pid) == pid ? NULL : opendir(path);
    uint32_t found = inner;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (tid && task_own_id(pid, tid) == inner)
            found = tid;
    }
    if (tasks)
        closedir(tasks);
    return found;
}

struct task task_open(uint32_t pid, uint32_t tid) {
    struct task task = {.pid = pid, .tid = tid};
    if ((task.stat = open_in(&task, "stat")) < 0 && (task.tid = outer_id(pid, tid)) != tid)
        task.stat = open_in(&task, "stat");
    task.schedstat = task.stat < 0 ? -1 : open_in(&task, "schedstat");
    return task;
}

void task_close(struct task *task) {
    if (task->stat >= 0)
        close(task->stat);
    if (task->schedstat >= 0)
        close(task->schedstat);
    task->stat = task->schedstat = -1;
}

bool task_read_status(struct task *task, struct task_status *status) {
    char text[1024];
    read_text(task->stat, text, sizeof text);
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at)
        return false;
    *at++ = '\0';
    *stpncpy(task->name, name + 1, sizeof task->name - 1) = '\0';
    *status = (struct task_status){0};
    for (int field = FIELD_STATE; at && field <= FIELD_CPU; field++, at = strchr(at, ' ')) {
        at++;
        if (field == FIELD_STATE)
            status->state = *at;
        else if (field == FIELD_PARENT)
            status->parent_pid = (uint32_t)strtoul(at, NULL, 10);
        else if (field == FIELD_FLAGS)
            status->exiting = strtoul(at, NULL, 10) & (PF_EXITING | PF_SIGNALED);
        else if (field == FIELD_USER_TIME || field == FIELD_SYSTEM_TIME)
            *(field == FIELD_USER_TIME ? &status->user_ns : &status->system_ns) =
                strtoull(at, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
        else if (field == FIELD_CPU)
            status->cpu = (int)strtol(at, NULL, 10);
    }
    return true;
}

bool task_read_times(const struct task *task, struct task_times *times) {
    char text[128], *at = text;
    if (!read_text(task->schedstat, text, sizeof text))
        return false;
    times->run_ns = strtoull(at, &at, 10);
    times->queue_ns = strtoull(at, &at, 10);
    times->turns = strtoull(at, &at, 10);
    return times->turns;
}

static enum os_state wait_in_syscall(long number, uint64_t first, uint64_t second) {
    switch (number) {
    case SYS_futex:
    case SYS_futex_waitv:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return OS_LOCK;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return OS_SLEEP;
    case SYS_select:
    case SYS_pselect6:
        return first ? OS_IO : OS_SLEEP;
    case SYS_poll:
    case SYS_ppoll:
        return second ? OS_IO : OS_SLEEP;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_ptrace:
        return OS_OTHER;
    default: // the rest can block only on a file, a pipe or a socket, and so can a page fault
        return OS_IO;
    }
}

// Yama hides the system call from all but a thread's ancestors, but not the kernel's function.
static enum os_state wait_in_kernel(const struct task *task) {
    static const struct {
        const char *part;
        enum os_state state;
    } hints[] = {{"futex", OS_LOCK},  {"lock_", OS_LOCK},  {"nanosleep", OS_SLEEP},
                 {"pause", OS_SLEEP}, {"sig", OS_SLEEP},   {"do_wait", OS_OTHER},
                 {"vfork", OS_OTHER}, {"clone", OS_OTHER}, {"_", OS_IO}};
    char function[128];
    read_proc(function, sizeof function, "/proc/%u/task/%u/wchan", task->pid, task->tid);
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strstr(function, hints[i].part))
            return hints[i].state;
    return OS_OTHER;
}

enum os_state task_wait(struct task *task, char state) {
    char text[256], *at = text;
    task->call.number = -1;
    if (state != 'S' && state != 'D')
        return OS_OTHER;
    if (!read_proc(text, sizeof text, "/proc/%u/task/%u/syscall", task->pid, task->tid))
        return wait_in_kernel(task);
    if (*text == 'r')
        return OS_RUNNING;
    long number = strtol(at, &at, 10);
    uint64_t *arguments = task->call.arguments;
    for (size_t i = 0; i < COUNT_OF(task->call.arguments); i++)
        arguments[i] = strtoull(at, &at, 16);
    task->call.number = number;
    if (number == SYS_restart_syscall)
        number = restarted_call((pid_t)task->tid, arguments);
    return wait_in_syscall(number, arguments[0], arguments[1]);
}

enum task_place task_read_place(const struct task *task, uint64_t *address, uint64_t *stack) {
    char text[256];
    read_proc(text, sizeof text, "/proc/%u/task/%u/syscall", task->pid, task->tid);
    char *last = strrchr(text, ' '),
         *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!before)
        return *text == 'r' ? PLACE_RUNNING : PLACE_HIDDEN;
    *address = strtoull(last, NULL, 16);
    *stack = strtoull(before, NULL, 16);
    return PLACE_KNOWN;
}

uint64_t task_stat_field(uint32_t pid, enum stat_field field) {
    char text[1024];
    read_proc(text, sizeof text, "/proc/%u/stat", pid);
    const char *at = strrchr(text, ')');
    for (unsigned passed = FIELD_STATE; at && passed <= field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t read_process_clock(uint32_t pid, int kind) {
    struct timespec time;
    return clock_gettime((clockid_t)(~pid << CPUCLOCK_PID_SHIFT) | kind, &time) == 0
               ? (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec
               : 0;
}

uint64_t process_cpu_ns(uint32_t pid) {
    return read_process_clock(pid, CPUCLOCK_SCHED);
}

uint64_t process_ticked_ns(uint32_t pid) {
    return read_process_clock(pid, CPUCLOCK_PROF);
}

char *task_command(uint32_t pid) {
    char text[1024];
    size_t length = read_proc(text, sizeof text, "/proc/%u/cmdline", pid);
    return command_line_from_proc(text, length);
}
