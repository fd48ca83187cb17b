#include "runtime/parking.h"

#include <sys/mman.h>

enum { PLACES = 1 << 21, WAYS = 8, PLACES_PER_PAGE = 128 };

static struct parked *places;

bool parking_create(void) {
    size_t size = (PLACES + WAYS) * sizeof *places;
    if (places)
        return SYSTEM_CALL(SYS_madvise, places, size, MADV_DONTNEED) == 0;
    places = map_private(size);
    return places;
}

// The frames of one page of a stack stay together, so that few pages of the table are touched.
static struct parked *first_way(int64_t sp) {
    uint64_t page = (uint64_t)sp / PAGE * 0x9e3779b97f4a7c15 >> 32;
    return &places[(page + (uint64_t)sp % PAGE / (PAGE / PLACES_PER_PAGE)) % PLACES];
}

struct parked *parking_find(int64_t sp) {
    struct parked *ways = first_way(sp);
    for (int i = 0; sp && i < WAYS; i++)
        if (LOAD(ways[i].sp) == sp)
            return &ways[i];
    return NULL;
}

void parking_put(const struct parked *frame) {
    struct parked *ways = first_way(frame->sp), *place = parking_find(frame->sp);
    for (int i = 0; !place && i < WAYS; i++)
        if (!LOAD(ways[i].sp) && COMPARE_AND_SWAP(ways[i].sp, 0, frame->sp))
            place = &ways[i];
    *(place ? place : ways) = *frame;
}

void parking_remove(struct parked *frame) {
    STORE(frame->sp, 0);
}
