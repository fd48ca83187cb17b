#include "library/arena.h"

#include <sys/mman.h>

// Until the environment has been read, the switch is on so that an early meter still calls
// the library.
static const uint64_t SWITCH_ON = 0, SWITCH_OFF = 1;
const uint64_t *tare_gate_ = &SWITCH_ON;

static struct meter_arena *current;

void arena_use(struct meter_arena *arena) {
    STORE(current, arena);
    STORE(tare_gate_, arena ? &arena->header.switch_word : &SWITCH_OFF);
}

struct meter_arena *arena_if_open(void) {
    return LOAD(current);
}

void *map_sparse(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

uint32_t arena_allocate(struct meter_arena *arena, size_t size) {
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    for (uint64_t used = LOAD(arena->header.used); sizeof *arena + used + size <= METER_ARENA_SIZE;)
        if (SWAP_IF(arena->header.used, &used, used + size))
            return (uint32_t)(sizeof *arena + used);
    return 0;
}
