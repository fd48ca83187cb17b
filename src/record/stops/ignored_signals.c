#include "record/stops/ignored_signals.h"

#include "base/glibc_signals.h"
#include "process/fragile_waits.h"
#include "process/tracee.h"

#include <string.h>

struct signal_sets {
    uint64_t pending, blocked, caught;
    uint64_t set_to_ignore, ignored; // the second has those that are ignored by default, too
};

static uint64_t set_in(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

static struct signal_sets sets_of(uint32_t tid) {
    char text[8192];
    read_proc(text, sizeof text, "/proc/%u/status", tid);
    struct signal_sets sets = {.pending = set_in(text, "\nSigPnd:") | set_in(text, "\nShdPnd:"),
                               .blocked = set_in(text, "\nSigBlk:"),
                               .caught = set_in(text, "\nSigCgt:"),
                               .set_to_ignore = set_in(text, "\nSigIgn:")};
    uint64_t by_default =
        signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
    sets.ignored = sets.set_to_ignore | (by_default & ~sets.caught);
    return sets;
}

bool signal_is_ignored(uint32_t tid, int number) {
    return sets_of(tid).ignored & signal_bit(number);
}

bool only_ignored_signals_pend(uint32_t tid) {
    struct signal_sets sets = sets_of(tid);
    uint64_t due = sets.pending & ~sets.blocked;
    return due && !(due & ~sets.ignored);
}

uint64_t ignored_signals_pending(uint32_t tid) {
    struct signal_sets sets = sets_of(tid);
    return sets.pending & sets.ignored & ~sets.blocked;
}

void exposure_add(struct exposure *exposure, struct exposed_thread *thread,
                  const struct task *task) {
    exposure->is_certain |= task->tid != task->pid && task_wait_always_breaks(task);
    if (thread->is_waiter || !task_wait_is_fragile(task))
        return;
    thread->is_waiter = true;
    exposure->waiters++;
    exposure->open_to |= ~sets_of(task->tid).blocked;
}

// Those that come only to a thread that has caused them, and never while it waits.
static uint64_t own_signals(void) {
    static const int numbers[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,       SIGTRAP,     SIGSYS,
                                  SIGABRT, SIGPIPE, SIGXFSZ, GLIBC_CANCEL, GLIBC_SET_ID};
    uint64_t set = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        set |= signal_bit(numbers[i]);
    return set;
}

// A signal to a process is meant for its first thread, and SIGCHLD for the one that has the child.
// A program expects those that it has itself chosen to ignore.
bool exposure_forbids_stop(const struct exposure *exposure, struct exposed_thread *thread,
                           const struct task *task, bool wary) {
    if (!exposure_reaches_others(exposure, thread))
        return false;
    thread->has_had_children = thread->has_had_children || task_has_children(task->pid, task->tid);
    if (!thread->has_had_children && task->tid != task->pid)
        return false;
    struct signal_sets sets = sets_of(task->tid);
    if (sets.caught & exposure->open_to & ~own_signals())
        return false; // its own handlers can break those calls, so it must allow for that
    uint64_t expected = thread->has_had_children ? signal_bit(SIGCHLD) : 0;
    if (task->tid == task->pid && wary && exposure->is_certain) {
        expected = UINT64_MAX;
    } else if (task->tid == task->pid) {
        uint32_t parent = (uint32_t)tracee_status((pid_t)task->pid, "PPid");
        expected |=
            exposure->seen | (sets.set_to_ignore & ~sets_of(parent).set_to_ignore & ~own_signals());
    }
    return expected & sets.ignored & ~sets.blocked & exposure->open_to;
}
