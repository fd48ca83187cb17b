// Writes the file: at the start, so that it leads readers to the recorder; now and then, in case of
// a crash; and at the end. All but save_check need the recorder's lock.
#ifndef TARE_RECORD_HARVEST_SAVING_H
#define TARE_RECORD_HARVEST_SAVING_H

#include "record/recorder.h"

// Whether a profile could be written there. Nothing is changed.
bool save_check(const char *path, struct error *error);

// Once the program has started. An earlier profile becomes FILE.old.
void save_begin(struct recorder *recorder);

// Sends all that is recorded so far to a descriptor, or to the file for -1. A child process does
// the work, so that recording goes on undisturbed; its pid is returned.
pid_t save_snapshot(struct recorder *recorder, int descriptor);

// Ends the recording. A failure is left in `recorder->failure`.
void save_final(struct recorder *recorder);

#endif
