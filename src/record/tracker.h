// Follows processes and threads from their start to their end, and frees what they leave.
// All of it needs the recorder's lock.
#ifndef TARE_RECORD_TRACKER_H
#define TARE_RECORD_TRACKER_H

#include "record/recorder.h"

// To be freed.
struct tracker *tracker_create(void);

// Whether track_changes would find anything.
bool track_is_behind(const struct recorder *recorder);

// Reads a process's title and the peak of its memory, if that is due.
void track_description(struct recorder *recorder, struct watched_process *process);

// Looks through the arena for what has begun or finished.
void track_changes(struct recorder *recorder);

// A program has started, perhaps in place of another. Returns its number, from 1.
uint32_t track_program(struct recorder *recorder, uint32_t pid);

// The recording goes on while this pid lives, unless it runs something that is not followed.
void track_pid(struct recorder *recorder, uint32_t pid, bool followed);

// Ends the processes whose pids have gone.
void track_deaths(struct recorder *recorder);

// How many followed processes are left.
size_t track_survivors(const struct recorder *recorder);
bool track_is_alive(const struct recorder *recorder, uint32_t pid);

// The pids that are waited for, followed or not. Each one's descriptor is readable once it ends, or
// is -1.
size_t track_awaited_count(const struct recorder *recorder);
int track_awaited_descriptor(const struct recorder *recorder, size_t index);

// Moves all that is still running into the profile, as of `now` in ticks, and leaves the arena as
// it is.
void track_harvest_all(struct recorder *recorder, uint64_t now);

// A fresh region for a process's meters, as an offset in the arena's file; or 0.
uint64_t track_meters(struct recorder *recorder, uint32_t slot);

#endif
