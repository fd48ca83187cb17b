// Splits start-up into phases, with the cost of profiling left out.
#ifndef TARE_RECORD_HARVEST_BOOT_H
#define TARE_RECORD_HARVEST_BOOT_H

#include "record/recorder.h"

// To be freed.
struct boot *boot_create(void);

// Start-up ends now, on that process's word.
void boot_set_ready(struct boot *boot, uint32_t pid);

// When it ended, or 0.
uint64_t boot_ready_ticks(const struct boot *boot);

// As each thread is harvested.
void boot_note_thread(struct recorder *recorder, const struct watched_thread *thread,
                      uint64_t end_ticks);

void boot_harvest(struct recorder *recorder);

#endif
