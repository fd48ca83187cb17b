#include "record/sample/position.h"

#include "protocol/rows.h"
#include "record/row_tables.h"

struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread) {
    static const enum whereabouts places[] = {[INSIDE_PROGRAM] = IN_PROGRAM,
                                              [INSIDE_ENTRY_PROBE] = IN_ENTRY_PROBE,
                                              [INSIDE_EXIT_PROBE] = IN_EXIT_PROBE,
                                              [INSIDE_RUNTIME] = IN_RUNTIME};
    if (!thread->slot)
        return thread->seen_at;
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    uint32_t node = (reference_t){.word = LOAD(shared->current)}.node / sizeof(struct arena_node);
    node = node < arena_node_count(&recorder->settings) ? node : 0;
    return (struct position){.node = node,
                             .in = places[LOAD(shared->inside) % COUNT_OF(places)],
                             .calls = table_calls(recorder, thread->slot, node)};
}
