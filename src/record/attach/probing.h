// Puts probes into a running process, and takes them out. SIGCHLD should be blocked.
#ifndef TARE_RECORD_ATTACH_PROBING_H
#define TARE_RECORD_ATTACH_PROBING_H

#include "record/recorder.h"

// For the process `options.target`, whose arena replaces the recorder's. This starts the thread
// that answers mail. It takes the recorder's lock itself.
bool probes_put_in(struct recorder *recorder, struct error *error);

// False once the target has run another program. This needs the lock.
bool probes_are_in(struct recorder *recorder);

// From every process of the recording.
bool probes_take_out(struct recorder *recorder, struct error *error);

// From one process, where a recorder that has died left them.
bool probes_clean_up(pid_t pid, const char *runtime_path, struct error *error);

#endif
