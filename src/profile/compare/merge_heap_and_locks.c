#include "profile/compare/merge_heap_and_locks.h"

#include <sys/param.h>

enum table { SIZES, MAPPINGS, USES, FIRST_LOCKS };

static uint32_t *slot_in(struct map *rows, uint32_t table, uint32_t owner, uint64_t key) {
    return map_at(rows, (uint64_t)table << 32 | owner, key);
}

static void merge_heap(struct heap *sum, struct map *rows, const struct analysis *input,
                       const uint32_t *nodes) {
    VEC_EACH (sizes, input->profile->heap.sizes) {
        if (input->parts[sizes->root].node == NONE)
            continue;
        struct heap_sizes blank = {.root = nodes[sizes->root], .size_class = sizes->size_class};
        struct heap_sizes *row =
            ROW_AT(slot_in(rows, SIZES, blank.root, blank.size_class), sum->sizes, blank);
        row->allocations += sizes->allocations;
        row->bytes += sizes->bytes;
    }
    VEC_EACH (mapping, input->profile->heap.mappings) {
        if (input->parts[mapping->node].node == NONE)
            continue;
        struct heap_mapping blank = {.node = nodes[mapping->node]};
        struct heap_mapping *row =
            ROW_AT(slot_in(rows, MAPPINGS, blank.node, 0), sum->mappings, blank);
        row->calls += mapping->calls;
        row->bytes += mapping->bytes;
    }
}

// Where a filter has taken the path that named a lock, the first that is left names it.
static uint32_t merge_lock(struct profile *sum, struct map *rows, const struct analysis *input,
                           const uint32_t *modules, const uint32_t *nodes,
                           const struct lock_use *use) {
    struct lock lock = input->profile->locks.locks.items[use->lock];
    uint64_t count = lock.count;
    bool named = lock.first_use != NONE && input->parts[lock.first_use].node != NONE;
    lock.symbol = profile_text(sum, lock.symbol);
    lock.count = 0;
    if (lock.module == NONE)
        lock.first_use = nodes[named ? lock.first_use : use->node];
    else
        lock.module = modules[lock.module], lock.first_use = NONE;
    struct lock *row = ROW_AT(slot_in(rows, FIRST_LOCKS + lock.kind, lock.module,
                                      lock.module == NONE ? lock.first_use : lock.address),
                              sum->locks.locks, lock);
    row->count = lock.module == NONE ? row->count + count : MAX(row->count, count);
    return (uint32_t)(row - sum->locks.locks.items);
}

void merge_heap_and_locks(struct profile *sum, struct map *rows, const struct analysis *input,
                          const uint32_t *modules, const uint32_t *nodes) {
    const struct profile *profile = input->profile;
    if (profile_has_metric(profile, METRIC_ALLOCATIONS))
        merge_heap(&sum->heap, rows, input, nodes);
    if (!profile_has_metric(profile, METRIC_LOCK_WAIT))
        return;
    uint32_t *places = zeroed(profile->locks.locks.count, sizeof *places); // each plus one
    VEC_EACH (use, profile->locks.uses) {
        if (input->parts[use->node].node == NONE)
            continue;
        if (!places[use->lock])
            places[use->lock] = merge_lock(sum, rows, input, modules, nodes, use) + 1;
        struct lock_use blank = {.lock = places[use->lock] - 1, .node = nodes[use->node]};
        struct lock_use *row =
            ROW_AT(slot_in(rows, USES, blank.lock, blank.node), sum->locks.uses, blank);
        row->acquisitions += use->acquisitions;
        row->contended += use->contended;
        row->wait_ns += use->wait_ns;
        row->caused_ns += use->caused_ns;
    }
    free(places);
}
