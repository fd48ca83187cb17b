#include "record/sample/position.h"

static uint32_t node_number(const struct recorder *recorder, const struct watched_thread *thread,
                            uint64_t address) {
    uint64_t nodes = LOAD(recorder->arena->processes[thread->process->slot].address) +
                     offsetof(struct arena, nodes);
    uint64_t number = (address - nodes) / sizeof(struct arena_node);
    return number < arena_node_count(&recorder->settings) ? (uint32_t)number : 0;
}

struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread) {
    static const enum whereabouts places[] = {[INSIDE_PROGRAM] = IN_PROGRAM,
                                              [INSIDE_ENTRY_PROBE] = IN_ENTRY_PROBE,
                                              [INSIDE_EXIT_PROBE] = IN_EXIT_PROBE,
                                              [INSIDE_RUNTIME] = IN_RUNTIME};
    if (!thread->slot)
        return thread->seen_at;
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    uint32_t node =
        node_number(recorder, thread, LOAD(shared->origin) + (uint64_t)LOAD(shared->current));
    return (struct position){.node = node,
                             .in = places[LOAD(shared->inside) % COUNT_OF(places)],
                             .calls = LOAD(recorder->arena->nodes[node].calls)};
}
