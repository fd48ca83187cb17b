// Splits start-up into phases, with the cost of profiling left out.
#ifndef TARE_RECORD_HARVEST_BOOT_H
#define TARE_RECORD_HARVEST_BOOT_H

#include "record/recorder.h"

// As each thread is harvested.
void boot_note_thread(struct recorder *recorder, const struct watched_thread *thread,
                      uint64_t end_ticks);

void boot_harvest(struct recorder *recorder);

#endif
