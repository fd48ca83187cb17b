// A private copy of a meter arena that may be changing or damaged, with open intervals closed and
// cleared figures gone. Times are still ticks, and offsets still unchecked.
#ifndef TARE_METERS_COPY_H
#define TARE_METERS_COPY_H

#include "meters/layout.h"
#include "model/model.h"

struct cell_copy {
    uint32_t offset;
    struct meter_cell figures;
    struct histogram values; // only the buckets, and their count
    uint64_t open;           // ticks of the interval that has not ended, and is not in `values`
};

struct thread_copy {
    uint32_t offset;
    struct meter_thread thread;
};

struct meter_copy {
    const struct meter_arena *arena;
    struct meter_header header;
    uint64_t now;                    // by the recorded clock
    VEC(struct thread_copy) threads; // in the order of their offsets
    VEC(struct cell_copy) cells;     // likewise, so a parent precedes its children
    VEC(struct meter_run) runs;      // in start order
    VEC(struct meter_span) spans;
    uint64_t dropped_spans;
    uint64_t copied; // bytes, which bounds the walk of a list that loops
    bool damaged, has_open_phase;
};

void meter_copy_take(struct meter_copy *copy, const struct meter_arena *arena, uint64_t ticks);
void meter_copy_free(struct meter_copy *copy);

// How far the recorded clock was behind the cycle counter when it last ran.
static inline uint64_t latest_lag(const struct meter_header *header) {
    return switch_is_on(header->switch_word) ? header->switch_word >> 1 : header->lag_at_stop;
}

// When the group's figures began.
uint64_t meter_copy_began(const struct meter_copy *copy, enum meter_group group);

// Fills `text` and returns the name's gauge level.
int64_t meter_copy_name(struct meter_copy *copy, uint64_t name, char text[METER_NAME_SIZE]);

// Counts the latest stretch of pausing into the header's windows. False if there has been none.
bool meter_copy_windows(struct meter_copy *copy, double ticks_per_ns);

#endif
