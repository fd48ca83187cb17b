// Stops another process's threads with ptrace, and lets them go on as if nothing had happened.
// One thread of ours must make all the calls for a tracee. If it dies, the kernel lets them go.
#ifndef TARE_PROCESS_TRACEE_H
#define TARE_PROCESS_TRACEE_H

#include "base/error.h"
#include "base/vec.h"

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80 }; // under PTRACE_O_TRACESYSGOOD

enum hold_turn { HELD_FIRST, HELD_SECOND, HELD_LAST }; // and let go in the opposite order

struct stopped_thread {
    pid_t tid;
    bool suspended; // by job control, as it will be again afterwards
    enum hold_turn turn;
    struct user_regs_struct registers;
};

struct tracee {
    pid_t pid;
    VEC(struct stopped_thread) threads;
};

// Whether that is a living process; and whether we may trace it, too. It is not disturbed.
bool tracee_exists(pid_t pid, struct error *error);
bool tracee_check(pid_t pid, struct error *error);

bool tracee_has_ended(pid_t tid);

// The same, or on its way: a killed process refuses everything before its state shows why.
bool tracee_is_ending(pid_t pid);

typedef VEC(pid_t) tids_t;
tids_t tracee_list_threads(pid_t pid);

// Stops every thread, or none.
bool tracee_stop(struct tracee *tracee, struct error *error);
void tracee_resume(struct tracee *tracee);

// Says why ptrace failed with `cause`, and what to do about it. Returns false.
bool tracee_refusal(pid_t pid, int cause, struct error *error);

// These two set errno: ESRCH for a thread that has ended, ETIMEDOUT for one stuck in the kernel.
// A system call that the stop broke will be made again.
bool thread_stop(struct stopped_thread *thread, pid_t tid);
bool thread_stop_again(struct stopped_thread *thread, bool running); // or in another kind of stop
void thread_resume(const struct stopped_thread *thread);

// The status of a traced thread's next stop, or -1 with errno set as above.
int thread_wait(pid_t tid, uint64_t deadline_ns);

bool tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size);
bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t size);

// A number in /proc/PID/status, or 0.
long tracee_status(pid_t pid, const char *field);

#endif
