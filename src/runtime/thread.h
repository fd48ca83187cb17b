// Gives each thread its record, tree and stack, and each process its entry in the arena.
#ifndef TARE_RUNTIME_THREAD_H
#define TARE_RUNTIME_THREAD_H

#include "runtime/runtime.h"

// Whether the calling thread can record; its first call makes it so.
bool thread_ready(void);
void thread_finish(void);

// The same as thread_ready, for a thread that may remember an earlier recording.
bool thread_rejoin(void);

// Sends the thread's next probe down the slow path, without a store to shared memory.
void thread_set_aside(void);

// An entry for this process or a child, or 0.
uint32_t process_claim(void);

// Makes the caller the first thread of a process with that entry.
void process_begin(uint32_t process, uint32_t pid);
void process_begin_forked(uint32_t process);

// Tells the recorder to look for processes and threads that began or ended.
void announce_change(void);

#endif
