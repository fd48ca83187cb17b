// A process's live bytes and their peak; see protocol/heap.h.
#ifndef TARE_RUNTIME_HEAP_LEVEL_H
#define TARE_RUNTIME_HEAP_LEVEL_H

#include "protocol/heap.h"
#include "runtime/heap/sharing.h"
#include "runtime/intercepts.h"
#include "runtime/pairs.h"

enum { NEW_PEAK = -1 };

int64_t level_change_shared(struct heap_process *heap, struct peak_pair *allowance, int64_t change);

// Returns the peak that the change comes after, or NEW_PEAK if it makes one.
static inline int64_t level_change(struct heap_process *heap, int64_t change, bool alone) {
    if (alone) {
        int64_t bytes = heap->live.bytes + change, peak = heap->live.peak;
        STORE(heap->live.bytes, bytes);
        if (bytes <= peak)
            return peak;
        STORE(heap->live.peak, bytes);
        return NEW_PEAK;
    }
    struct peak_pair *allowance = &heap->allowances[own_thread_slot() % HEAP_ALLOWANCES].left;
    int64_t left = LOAD(allowance->bytes), peak = LOAD(allowance->peak);
    if (peak && left >= change &&
        pair_compare_and_swap(allowance, &left, &peak, left - change, peak))
        return peak;
    return level_change_shared(heap, allowance, change);
}

#endif
