// Copies what the arena and the samples hold into the profile. All of it needs the recorder's lock.
#ifndef TARE_RECORD_HARVEST_HARVEST_H
#define TARE_RECORD_HARVEST_HARVEST_H

#include "record/recorder.h"

// To be freed.
struct thread_rows *thread_rows_create(void);

// A thread that has ended may be summed with others of its type. Returns its row.
uint32_t harvest_thread(struct recorder *recorder, struct watched_thread *thread,
                        uint64_t end_ticks, bool ended);

// After its threads.
void harvest_process(struct recorder *recorder, struct watched_process *process,
                     uint64_t end_ticks);

// What belongs to the whole recording; last of all.
void harvest_recording(struct recorder *recorder, bool complete);

// Takes the threads and processes that have ended out of the profile again.
void harvest_forget(struct recorder *recorder);

#endif
