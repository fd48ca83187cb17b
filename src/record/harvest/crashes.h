#ifndef TARE_RECORD_HARVEST_CRASHES_H
#define TARE_RECORD_HARVEST_CRASHES_H

#include "record/recorder.h"

// Such as "SIGSEGV"; NULL for a signal that does not mean a crash.
const char *crash_signal_name(int signal);

// Adds a note for each process that crashed: by which signal, where, and how to tell whether tare
// was the cause. The rest of the profile must have been harvested.
void note_crashes(struct recorder *recorder);

#endif
