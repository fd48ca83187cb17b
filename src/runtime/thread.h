// Gives each thread its record, tree and stack, and each process its entry in the arena.
#ifndef TARE_RUNTIME_THREAD_H
#define TARE_RUNTIME_THREAD_H

#include "runtime/runtime.h"

// Whether the calling thread can record; its first call makes it so.
bool thread_ready(void);
void thread_finish(void);

// Finds the calls that the thread is in, which began before its recording did.
void thread_find_position(void);

// The same for a thread that may remember an earlier recording.
void thread_rejoin(void);

// An entry for this process or a child, or 0.
uint32_t process_claim(void);

// Makes the caller the first thread of a process with that entry.
void process_begin(uint32_t process, uint32_t pid);
void process_begin_forked(uint32_t process);

// Tells the recorder to look for processes and threads that began or ended.
void announce_change(void);

#endif
