// While the peak keeps rising, all threads change the one level. Once it rests they get allowances.
// Only opening and closing those takes a lock.
#include "runtime/heap/level.h"

enum { PATIENCE = 32 }; // changes in a row under one peak, before a thread gets an allowance

static __thread uint32_t quiet_changes;

static void open_allowance(struct heap_process *heap, struct peak_pair *allowance) {
    if (!heap_lock_try(&heap->allowance_lock))
        return;
    int64_t bytes = LOAD(heap->live.bytes), peak = LOAD(heap->live.peak);
    while (!pair_compare_and_swap(&heap->live, &bytes, &peak, bytes, peak | PEAK_IS_HELD)) {
    }
    pair_compare_and_swap(allowance, &(int64_t){0}, &(int64_t){0}, 0, peak & ~PEAK_IS_HELD);
    heap_unlock(&heap->allowance_lock);
}

static void close_allowances(struct heap_process *heap) {
    bool locked = heap_lock_take(&heap->allowance_lock, false);
    if (!locked)
        STORE(heap->peak_in_doubt, true);
    int64_t unused = 0;
    for (size_t i = 0; i < HEAP_ALLOWANCES && LOAD(heap->live.peak) & PEAK_IS_HELD; i++) {
        struct peak_pair *allowance = &heap->allowances[i].left;
        int64_t left = LOAD(allowance->bytes), peak = LOAD(allowance->peak);
        while (peak && !pair_compare_and_swap(allowance, &left, &peak, 0, 0)) {
        }
        unused += peak ? left : 0;
    }
    int64_t bytes = LOAD(heap->live.bytes), peak = LOAD(heap->live.peak);
    while (
        !pair_compare_and_swap(&heap->live, &bytes, &peak, bytes - unused, peak & ~PEAK_IS_HELD)) {
    }
    if (locked)
        heap_unlock(&heap->allowance_lock);
}

int64_t level_change_shared(struct heap_process *heap, struct peak_pair *allowance,
                            int64_t change) {
    int64_t bytes = LOAD(heap->live.bytes), word = LOAD(heap->live.peak), peak;
    bool rises;
    for (;;) {
        peak = word & ~PEAK_IS_HELD;
        rises = bytes + change > peak;
        if (rises && word & PEAK_IS_HELD) {
            close_allowances(heap);
            quiet_changes = 0;
            bytes = LOAD(heap->live.bytes);
            word = LOAD(heap->live.peak);
        } else if (pair_compare_and_swap(&heap->live, &bytes, &word, bytes + change,
                                         rises ? bytes + change : word)) {
            break;
        }
    }
    quiet_changes = rises || LOAD(allowance->peak) ? 0 : quiet_changes + 1;
    if (quiet_changes >= PATIENCE && peak)
        open_allowance(heap, allowance);
    return rises ? NEW_PEAK : peak;
}
