#ifndef TARE_PROCESS_LIVE_THREAD_H
#define TARE_PROCESS_LIVE_THREAD_H

#include <stdint.h>

// Once a main thread has exited, /proc/PID shows no memory, files, folders or command line, and
// the pid cannot be traced, though the process goes on. This gives an id that can take its place:
// the pid itself while the main thread lives or if no thread does, and otherwise another thread's.
uint32_t live_thread_of(uint32_t pid);

#endif
