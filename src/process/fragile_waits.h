// The kernel keeps a signal that the program ignores if it is meant for a traced thread, and may
// wake any other thread with it. Some waits then fail with EINTR, which only a tracer can mend.
#ifndef TARE_PROCESS_FRAGILE_WAITS_H
#define TARE_PROCESS_FRAGILE_WAITS_H

#include "process/task.h"

// Of the call that task_wait last found: whether it may fail so, and whether it must.
bool task_wait_is_fragile(const struct task *task);
bool task_wait_always_breaks(const struct task *task);

bool thread_is_in_fragile_wait(uint32_t pid, uint32_t tid);

// SIGCHLD is meant for the thread that has the child, and other signals for the first thread.
bool task_has_children(uint32_t pid, uint32_t tid);

#endif
