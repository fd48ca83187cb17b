// Puts probes into a running process, and takes them out. SIGCHLD should be blocked.
#ifndef TARE_RECORD_ATTACH_PROBING_H
#define TARE_RECORD_ATTACH_PROBING_H

#include "record/recorder.h"

// This takes the recorder's lock itself.
bool probes_put_in(struct recorder *recorder, pid_t pid, struct error *error);

// These two need the lock. The first is false once every process has run another program, and the
// second says whether the recording has that process, or has decided against it.
bool probes_are_in(struct recorder *recorder);
bool probes_cover(struct recorder *recorder, pid_t pid);

// From every process of the recording.
bool probes_take_out(struct recorder *recorder, struct error *error);

// From one process, where a recorder that has died left them.
bool probes_clean_up(pid_t pid, const char *runtime_path, struct error *error);

#endif
