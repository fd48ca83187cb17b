// Writes the file: at the start, so that it leads readers to the recorder; now and then, in case of
// a crash; and at the end. Those that take the recorder need its lock.
#ifndef TARE_RECORD_HARVEST_SAVING_H
#define TARE_RECORD_HARVEST_SAVING_H

#include "record/recorder.h"

// To be freed.
struct saving *saving_create(void);

// Whether a profile could be written there. Nothing is changed.
bool save_check(const char *path, struct error *error);

// Once the program has started. An earlier profile becomes FILE.old.
void save_begin(struct recorder *recorder);
bool save_has_begun(const struct saving *saving);

// Lets go of the profile that FILE.old was before. Freeing its blocks may take long.
void save_drop_displaced(struct saving *saving);

// Writes a snapshot to the file, if one is due.
void save_now_and_then(struct recorder *recorder);

// Sends all that is recorded so far. A child process does the work, so that recording goes on
// undisturbed.
void save_snapshot(struct recorder *recorder, int descriptor);

// The same with only what the closing summary needs. Once the recording has ended, no snapshot may
// follow this.
void save_for_summary(struct recorder *recorder, int descriptor);

// Ends the recording.
void save_final(struct recorder *recorder);

// Why that failed, or an empty text.
const char *save_failure(const struct saving *saving);

#endif
