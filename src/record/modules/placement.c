#include "record/modules/placement.h"

#include "base/map.h"
#include "base/now.h"
#include "protocol/displacements.h"

// Distances below a module. What the program maps first lies nearer than both zones. Small blocks
// have a zone of their own, so that none takes a large one's place.
enum { SMALL_ZONE = 256 << 20, SMALL_ZONE_END = 640 << 20, LARGE_ZONE = 768 << 20 };
enum { LARGE_BLOCK = 8 << 20 };

enum {
    TAIL = 1 << 20,   // for what the runtime keeps after a block
    MARGIN = 4 << 20, // the alignment of a library moves it a little from run to run
    TRIES = 64,
};

static uint64_t size_of(const struct plan *plan) {
    return ((uint64_t)plan->functions.offset + TAIL) / CODE_PAGE * CODE_PAGE;
}

static bool is_free(const struct placement *placement, uint64_t start, uint64_t end) {
    VEC_EACH (mapping, *placement->mappings)
        if (mapping->start < end && start < mapping->end)
            return false;
    VEC_EACH (promised, placement->promised)
        if (promised->start < end && start < promised->end)
            return false;
    return true;
}

static bool claim(struct placement *placement, const struct plan *plan, uint64_t module,
                  int64_t distance, uint64_t margin) {
    uint64_t start = module - (uint64_t)distance, end = start + size_of(plan);
    if (!distance || (int64_t)start < MARGIN || !is_free(placement, start - margin, end + margin))
        return false;
    VEC_PUSH(placement->promised, (struct promised){start, end});
    return true;
}

bool placement_claim(struct placement *placement, const struct plan *plan, uint64_t module,
                     int32_t distance) {
    return claim(placement, plan, module, distance, 0);
}

int32_t placement_choose(struct placement *placement, const struct plan *plan, uint64_t module) {
    int64_t size = (int64_t)size_of(plan);
    if (module < JUMP_REACH) { // above such a module is the heap, so the farthest place is best
        int64_t distance = (int64_t)module - (JUMP_REACH - size);
        return claim(placement, plan, module, distance, 0) ? (int32_t)distance : 0;
    }
    int64_t least = size + (size > LARGE_BLOCK ? LARGE_ZONE : SMALL_ZONE);
    int64_t most =
        size > LARGE_BLOCK ? JUMP_REACH - (int64_t)plan->module_size : size + SMALL_ZONE_END;
    uint64_t random = now_ns();
    for (int i = 0; i < TRIES && least < most; i++) {
        random = hash_bytes(HASH_START, &random, sizeof random);
        int64_t distance =
            (least + (int64_t)(random % (uint64_t)(most - least))) / CODE_PAGE * CODE_PAGE;
        if (claim(placement, plan, module, distance, MARGIN))
            return (int32_t)distance;
    }
    return 0;
}
