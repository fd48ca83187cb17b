#include "record/modules/numbering.h"

#include "base/compare.h"
#include "base/map.h"
#include "base/now.h"
#include "protocol/arena.h"

enum { LASTING = ARENA_FUNCTIONS / 4, TRIES = 16 };

static int by_first(const void *left, const void *right) {
    const struct number_run *a = left, *b = right;
    return COMPARE_KEYS((a->first), (b->first));
}

// One number more is taken, so that a module with no functions still has its own.
bool numbering_claim(numbering_t *taken, uint32_t first, uint32_t count) {
    if (!first || (uint64_t)first + count >= ARENA_NO_CALLER)
        return false;
    struct number_run wanted = {first, first + count + 1};
    VEC_EACH (run, *taken)
        if (run->first < wanted.end && wanted.first < run->end)
            return false;
    VEC_PUSH(*taken, wanted);
    VEC_SORT(*taken, by_first);
    return true;
}

uint32_t numbering_take_lowest(numbering_t *taken, uint32_t count) {
    uint32_t first = 1;
    VEC_EACH (run, *taken)
        if (run->first <= first + count)
            first = run->end;
    return numbering_claim(taken, first, count) ? first : 0;
}

uint32_t numbering_take_lasting(numbering_t *taken, uint32_t count) {
    uint64_t random = now_ns();
    for (int i = 0; i < TRIES; i++) {
        random = hash_bytes(HASH_START, &random, sizeof random);
        uint32_t first = LASTING + (uint32_t)(random % (ARENA_FUNCTIONS - LASTING));
        if (numbering_claim(taken, first, count))
            return first;
    }
    return numbering_take_lowest(taken, count);
}
