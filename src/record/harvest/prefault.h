// Harvesting a large tree would spend half its time on page faults, and the user waits for it. So
// its memory is obtained while the program still runs.
#ifndef TARE_RECORD_HARVEST_PREFAULT_H
#define TARE_RECORD_HARVEST_PREFAULT_H

#include "record/recorder.h"

enum { PREFAULTED_ARRAYS = 2 };

// Zeroed, it has done nothing yet.
struct prefault {
    struct prefaulted {
        char *start;
        size_t done, wanted; // in bytes
    } arrays[PREFAULTED_ARRAYS];
};

// Reserves room for the nodes that the arena has now. It needs the recorder's lock.
void prefault_plan(struct prefault *prefault, struct recorder *recorder);

// Has that room's pages provided. It changes no byte, so it needs no lock.
void prefault_run(struct prefault *prefault);

#endif
