// A thread that ptrace must not stop can be sampled by its probes' position instead. Only longer
// probes keep that, and none can be changed without stopping every thread. So they are chosen
// before the recording starts: for a program that is likely to have such a thread, and for a
// command whose last recording had one.
#ifndef TARE_RECORD_STOPS_FORESIGHT_H
#define TARE_RECORD_STOPS_FORESIGHT_H

#include <stdbool.h>
#include <sys/types.h>

// By what the program's file imports.
bool program_may_forbid_stops(const char *path);

// By what the threads of a running one are doing now.
bool process_forbids_stops(pid_t pid);

// The cache holds a mark for such a command. Taking it removes it. False if there is none, or if
// none can be left.
bool take_mark_for(const char *command);
bool leave_mark_for(const char *command);

#endif
