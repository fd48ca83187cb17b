// What /proc says of threads and processes.
#ifndef TARE_PROCESS_TASK_H
#define TARE_PROCESS_TASK_H

#include "model/model.h"

#include <sys/types.h>

struct system_call {
    long number; // or -1
    uint64_t arguments[6];
};

struct task {
    uint32_t pid, tid;   // as the recorder sees them
    int stat, schedstat; // kept open, or -1
    char name[16];
    struct system_call call; // that task_wait last found it in
};

struct task_times {
    uint64_t run_ns, queue_ns, turns;
};

struct task_status {
    char state;
    bool exiting;
    int cpu;
    uint32_t parent_pid;
    uint64_t user_ns, system_ns; // in steps of 10 ms
};

// `tid` is as the thread itself sees it, which differs inside another pid namespace.
struct task task_open(uint32_t pid, uint32_t tid);
void task_close(struct task *task);

// The id that a thread has in its own pid namespace.
uint32_t task_own_id(uint32_t pid, uint32_t tid);

// False once the thread is gone. The first also updates its name.
bool task_read_status(struct task *task, struct task_status *status);
bool task_read_times(const struct task *task, struct task_times *times);

// What a thread that is not running waits for.
enum os_state task_wait(struct task *task, char state);

// Where a blocked thread will go on, and its stack pointer. Yama may hide them.
enum task_place { PLACE_KNOWN, PLACE_RUNNING, PLACE_HIDDEN };
enum task_place task_read_place(const struct task *task, uint64_t *address, uint64_t *stack);

// A number in /proc/PID/stat, or 0.
enum stat_field { STAT_START_TIME = 22, STAT_STACK_START = 28 };
uint64_t task_stat_field(uint32_t pid, enum stat_field field);

// The time that all of a process's threads have run, or 0 once it is gone.
uint64_t process_cpu_ns(uint32_t pid);
// The same, counted by the ticks of the kernel's timer that found them running.
uint64_t process_ticked_ns(uint32_t pid);

// A process's arguments joined by spaces, to be freed.
char *task_command(uint32_t pid);

// The start of a file of /proc, as a string that may be empty.
__attribute__((format(printf, 3, 4))) size_t read_proc(char *text, size_t size, const char *format,
                                                       ...);

#endif
