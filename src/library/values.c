// Counters, gauges and histograms. Their cells' `count` only says that they have been used.
#include "library/thread_meters.h"

// These meters are so short that the latency of hashing would double their cost.
ALWAYS_INLINE struct meter_cell **recent_cell(struct thread_meters *lane, tare_id name) {
    return &lane->recent[name / _Alignof(struct meter_name) % RECENT_CELLS];
}

ALWAYS_INLINE void update(struct thread_meters *lane, uint32_t kind, struct meter_cell *cell,
                          uint64_t *bucket, uint64_t value) {
    if (kind == CELL_COUNTER) {
        SOLE_ADD(cell->total, value);
    } else if (kind == CELL_GAUGE) {
        cell_raise(&cell->most, flip_sign(value));
        STORE(((struct meter_name *)&lane->arena->names[cell_name(cell->key)])->level,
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
    struct thread_meters *lane = is_recording() ? lane_enter() : NULL;
    if (!lane)
        return;
    uint32_t offset = lane_cell(lane, kind, name, 0);
    struct meter_cell *cell = cell_at(lane, offset);
    uint64_t *bucket = NULL;
    if (offset && (kind != CELL_HISTOGRAM || (bucket = lane_bucket(lane, cell, value)))) {
        update(lane, kind, cell, bucket, value);
        STORE(cell->count, 1);
        *recent_cell(lane, name) = cell;
    }
    lane_leave(lane);
}

ALWAYS_INLINE void meter(uint32_t kind, tare_id name, uint64_t value) {
    if (lane_is_ready()) {
        struct thread_meters *lane = this_thread.lane;
        struct meter_cell *cell = LOAD(*recent_cell(lane, name));
        uint64_t *bucket = NULL;
        if (LIKELY(cell && cell->key == cell_key(kind, name, 0)) &&
            (kind != CELL_HISTOGRAM || LIKELY(bucket = lane_known_bucket(lane, cell, value)))) {
            lane_hold();
            update(lane, kind, cell, bucket, value);
            lane_leave(lane);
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
