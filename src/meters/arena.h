// What libtare and the recorder agree on. A process keeps all its meters in one sparse region that
// starts as zeroes, holds offsets and no pointers, and is valid at every instant, so that it can be
// read while the process runs and after it is killed. layout.h describes the inside.
#ifndef TARE_METERS_ARENA_H
#define TARE_METERS_ARENA_H

#include <stdint.h>

enum { METER_ARENA_SIZE = 256 << 20 };

enum meter_event { METER_READY, METER_START, METER_STOP, METER_RESET };

// The preloaded runtime exports these two, and libtare refers to them weakly.
//
// A fresh shared region of METER_ARENA_SIZE bytes, or NULL. It is asked for once as libtare starts,
// and again in the child's fork handler, which no longer reads the parent's region.
void *tare_runtime_meters(void);
// Passes on a tare_ready, tare_start, tare_stop or tare_reset, once the meters have obeyed it.
void tare_runtime_event(int event);

// Readings of the cycle counter.
struct meter_clock {
    uint64_t origin; // the start of the recording
    uint64_t now;    // where open intervals end: the process's end, if it has ended
    uint64_t ticks_per_second;
};

struct profile;

// Adds the region's contents to a profile, trusting none of it. A thread takes the row that has its
// process and tid, or else a new one.
void meters_harvest(const void *region, struct profile *profile, uint32_t process,
                    struct meter_clock clock);

// Works from any process, even before libtare has seen the region, and never waits. A fresh region
// is recording. Returns whether it was recording before.
int meters_control(void *region, enum meter_event event);

#endif
