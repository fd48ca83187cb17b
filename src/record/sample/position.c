#include "record/sample/position.h"

static uint32_t node_number(const struct recorder *recorder, const struct watched_thread *thread,
                            const struct arena_node *node) {
    uint64_t nodes = LOAD(recorder->arena->processes[thread->process->slot].address) +
                     offsetof(struct arena, nodes);
    uint64_t number = ((uintptr_t)node - nodes) / sizeof *node;
    return number < arena_node_count(&recorder->settings) ? (uint32_t)number : 0;
}

// The frames in use come first in a segment, and a leaf's is the last of them.
struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread) {
    if (!thread->slot)
        return thread->seen_at;
    const struct arena_thread *shared = &recorder->arena->threads[thread->slot];
    const struct frame *floor =
        &recorder->arena->segments[LOAD(shared->segment) % ARENA_SEGMENTS].floor;
    struct position position = {0};
    const struct frame *top = floor, *frame = floor + 1;
    for (int64_t sp; frame <= floor + SEGMENT_FRAMES + 1 && (sp = LOAD(frame->sp)) != FRAME_UNUSED;
         frame++) {
        if (sp > FRAME_IN_PROBE)
            top = frame;
        position.in = sp == FRAME_IN_PROBE  ? IN_ENTRY_PROBE
                      : sp == FRAME_IN_EXIT ? IN_EXIT_PROBE
                                            : IN_PROGRAM;
    }
    if (LOAD(shared->in_runtime))
        position.in = IN_RUNTIME;
    position.node = node_number(recorder, thread, LOAD(top->node));
    position.calls = LOAD(recorder->arena->nodes[position.node].calls);
    return position;
}
