// Counters, gauges and histograms. Their cells' `count` only says that they have been used.
#include "library/thread_meters.h"

// These meters are so short that the latency of hashing would double their cost.
ALWAYS_INLINE struct meter_cell **recent_cell(struct thread_meters *meters, tare_id name) {
    return &meters->recent[name / CACHE_LINE % RECENT_CELLS];
}

ALWAYS_INLINE void update(struct thread_meters *meters, uint32_t kind, struct meter_cell *cell,
                          uint64_t *bucket, uint64_t value) {
    if (kind == CELL_COUNTER) {
        SOLE_ADD(cell->total, value);
    } else if (kind == CELL_GAUGE) {
        cell_raise(&cell->most, flip_sign(value));
        STORE(((struct meter_name *)&meters->arena->names[cell_name(cell->key)])->level,
              (int64_t)value);
    } else {
        uint64_t total = cell->total + value;
        STORE(cell->total, total < value ? UINT64_MAX : total);
        cell_raise(&cell->most, value);
        cell_raise(&cell->not_least, ~value);
        SOLE_ADD(*bucket, 1);
    }
}

SLOW_PATH void enter_and_update(tare_id name, uint64_t value, uint32_t kind) {
    struct thread_meters *meters = is_recording() ? thread_enter() : NULL;
    if (!meters)
        return;
    uint32_t offset = thread_cell(meters, kind, name, 0);
    struct meter_cell *cell = cell_at(meters, offset);
    uint64_t *bucket = NULL;
    if (offset && (kind != CELL_HISTOGRAM || (bucket = thread_bucket(meters, cell, value)))) {
        update(meters, kind, cell, bucket, value);
        STORE(cell->count, 1);
        *recent_cell(meters, name) = cell;
    }
    thread_leave(meters);
}

ALWAYS_INLINE void meter(uint32_t kind, tare_id name, uint64_t value) {
    if (thread_is_ready()) {
        struct thread_meters *meters = this_thread.meters;
        struct meter_cell *cell = LOAD(*recent_cell(meters, name));
        uint64_t *bucket = NULL;
        if (LIKELY(cell && cell->key == cell_key(kind, name, 0)) &&
            (kind != CELL_HISTOGRAM || LIKELY(bucket = thread_known_bucket(meters, cell, value)))) {
            thread_hold();
            update(meters, kind, cell, bucket, value);
            thread_leave(meters);
            return;
        }
    }
    enter_and_update(name, value, kind);
}

void tare_count(tare_id name, int64_t amount) {
    meter(CELL_COUNTER, name, (uint64_t)amount);
}

void tare_gauge(tare_id name, int64_t level) {
    meter(CELL_GAUGE, name, (uint64_t)level);
}

void tare_record(tare_id name, uint64_t value) {
    meter(CELL_HISTOGRAM, name, value);
}
