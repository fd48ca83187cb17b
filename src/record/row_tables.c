#include "record/row_tables.h"

#include "protocol/rows.h"
#include "record/arena_memory.h"

#include <unistd.h>

// Together they would not fit in every address space, so each is mapped when it is first needed.
struct row_entry *table_of(const struct recorder *recorder, uint32_t thread) {
    static struct row_entry *tables[ARENA_THREADS];
    if (!tables[thread])
        tables[thread] = arena_map_part(recorder, table_offset(&recorder->settings, thread),
                                        table_bytes(&recorder->settings));
    if (!tables[thread])
        _exit(1); // the program carries on, and the user hears that the recorder has died
    return tables[thread];
}

uint64_t table_calls(const struct recorder *recorder, uint32_t thread, uint32_t node) {
    return calls_of(&recorder->arena->nodes[node], table_of(recorder, thread),
                    table_entries(&recorder->settings));
}

void table_clear_calls(const struct recorder *recorder, uint32_t thread, uint32_t node) {
    uint32_t entry = LOAD(recorder->arena->nodes[node].entry);
    recorder->arena->nodes[node].calls = 0;
    if (entry && entry < table_entries(&recorder->settings)) {
        uint64_t *tagged_count = &table_of(recorder, thread)[entry].tagged_count;
        *tagged_count -= count_in(*tagged_count);
    }
}

void tables_release(const struct recorder *recorder, uint32_t process) {
    const struct arena *arena = recorder->arena;
    for (uint32_t thread = at_most(LOAD(arena->thread_pool.used), ARENA_THREADS); thread-- > 1;)
        if (LOAD(arena->thread_owners[thread]) / THREAD_STAGES == process)
            arena_discard_part(recorder, table_offset(&recorder->settings, thread),
                               table_bytes(&recorder->settings));
}
