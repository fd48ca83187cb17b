#include "record/arena_pages.h"

#include "base/huge_pages.h"
#include "protocol/rows.h"
#include "record/row_tables.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    LEAST_NODES = 1 << 15,
    LEAST_GROWTH = 1 << 14, // bytes in one round
    ROUNDS_AHEAD = 4,
    BUSY_US = 5000,
    IDLE_US = 100000,
    MOST_AHEAD = 8 << 20,
    MOST_THREADS = 256,
};

// Offsets in one growing array.
struct extent {
    size_t used, ready;
};

// Goes as far as the next huge page at most, and returns that offset.
static size_t make_pages(char *array, size_t from, size_t end, bool huge) {
    size_t within = ((uintptr_t)array + from) % HUGE_PAGE, slack = within % ARENA_ALIGNMENT;
    size_t next = from + HUGE_PAGE - within;
    if (huge && within <= from && madvise(array + from - slack, 1, MADV_POPULATE_WRITE) == 0 &&
        gather_huge_pages(array + from - within, HUGE_PAGE))
        return next;
    end = MIN(end, next);
    madvise(array + from - slack, end - from + slack, MADV_POPULATE_WRITE);
    return end;
}

static bool keep_ahead(struct extent *known, void *array, size_t used, size_t size) {
    size_t growth = excess(used, known->used);
    if (used < known->used) // another tree has the array now
        known->ready = 0;
    known->used = used;
    if (growth < LEAST_GROWTH)
        return false;
    size_t end = MIN(used + MIN(growth * ROUNDS_AHEAD, MOST_AHEAD), size - HUGE_PAGE);
    while (known->ready < end)
        known->ready = make_pages(array, known->ready, end, used >= HUGE_PAGE);
    return true;
}

static _Noreturn void *follow_growth(void *argument) {
    const struct recorder *recorder = argument;
    struct arena *arena = recorder->arena;
    struct extent nodes = {0}, tables[MOST_THREADS] = {0};
    for (;;) {
        bool grows = keep_ahead(&nodes, arena->nodes,
                                LOAD(arena->chunk_pool.used) * sizeof *arena->nodes * CHUNK_NODES,
                                arena_node_count(&recorder->settings) * sizeof *arena->nodes);
        for (uint32_t i = 1; i < at_most(LOAD(arena->thread_pool.used), MOST_THREADS); i++) {
            size_t used = table_in_use(LOAD(arena->threads[i].entries)) * ENTRY_SIZE;
            if (used >= (size_t)LEAST_NODES * ENTRY_SIZE)
                grows |= keep_ahead(&tables[i], table_of(recorder, i), used,
                                    (size_t)row_count(&recorder->settings) * ENTRY_SIZE);
        }
        usleep(grows ? BUSY_US : IDLE_US);
    }
}

void arena_pages_prepare(struct recorder *recorder) {
    static bool started;
    if (!started && LOAD(recorder->arena->nodes_used) >= LEAST_NODES) {
        started = true;
        start_thread(follow_growth, recorder);
    }
}
