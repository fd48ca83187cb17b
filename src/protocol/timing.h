// A thread's timed calls that have not ended. Stubs and assembly include this too.
//
// `local.timed_sp` is the stack pointer of the innermost, so one comparison tells an exit that it
// ends none. Under --trace, one more tells an entry that it lies below no traced function.
#ifndef TARE_PROTOCOL_TIMING_H
#define TARE_PROTOCOL_TIMING_H

// The values of `timed_sp` while no call is open. After the second, an entry asks whether its node
// is traced: the function above it may have begun before the recording, or on another coroutine.
#define TIMED_NONE (-1)
#define TIMED_NONE_KNOWN (-2)

// What a node's calls are to --trace. It has none of these until it is first called, and neither
// of the first two past --max-nodes.
#define TRACE_KEPT 1
#define TRACE_OUTSIDE 2
#define TRACE_BY_JUMP 4

#define TIMING_TRACE_ENTRY 0
#define TIMING_TRACE_EXIT 8
#define TIMING_TOP 16
#define TIMING_LAST 24
#define TIMING_RING 32
#define TIMING_TRACED 40
#define TIMING_STOPPED 48
#define TIMING_TRACE_STATES 56
#define TIMING_NODE_FACTOR 64

#define START_SP 0
#define START_TICKS 8
#define START_JUMPED 16
#define START_NODE 24 // and the word, after it
#define START_WORD 28
#define START_SIZE 32

#define TRACE_CALLS (1 << 15) // in each thread's ring
#define TRACED_NODE 0
#define TRACED_START 8
#define TRACED_END 16
#define CALL_NODE_BITS 4

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

enum { MOST_OPEN_CALLS = 1 << 20 };

struct arena_traced_call {
    uint32_t node; // 0 while it is written
    uint64_t start, end;
};

// As in the tree, a chain of tail calls lies flat under its first function, which lasts to its end.
// The node is written last and cleared at the call's end, so that the recorder can find the top.
struct timed_start {
    uintptr_t sp;
    uint64_t ticks;
    union {
        uint64_t cost;
        uint64_t jumped; // when it made an indirect jump that no probe has answered, or 0
    };
    uint32_t node, word; // a call that is only traced has `jumped`, and its word is 0
};

// In a thread's private storage.
struct timing {
    void (*trace_entry)(void), (*trace_exit)(void); // what stubs call
    struct timed_start *top, *last;                 // of its stack, whose first entry is no call

    // The rest is for the assembly, which leaves all to the C while there is no ring.
    struct arena_traced_call *ring;
    uint64_t *traced;
    const uint32_t *stopped;
    const uint8_t *trace_states; // of the first node
    uint64_t node_factor;        // a node's offset times this has its number in the high half
};

_Static_assert(offsetof(struct timing, trace_exit) == TIMING_TRACE_EXIT &&
                   offsetof(struct timing, top) == TIMING_TOP &&
                   offsetof(struct timing, last) == TIMING_LAST &&
                   offsetof(struct timing, ring) == TIMING_RING &&
                   offsetof(struct timing, traced) == TIMING_TRACED &&
                   offsetof(struct timing, stopped) == TIMING_STOPPED &&
                   offsetof(struct timing, trace_states) == TIMING_TRACE_STATES &&
                   offsetof(struct timing, node_factor) == TIMING_NODE_FACTOR,
               "assembly uses the timing");
_Static_assert(offsetof(struct timed_start, ticks) == START_TICKS &&
                   offsetof(struct timed_start, jumped) == START_JUMPED &&
                   offsetof(struct timed_start, node) == START_NODE &&
                   offsetof(struct timed_start, word) == START_WORD &&
                   sizeof(struct timed_start) == START_SIZE &&
                   offsetof(struct arena_traced_call, start) == TRACED_START &&
                   offsetof(struct arena_traced_call, end) == TRACED_END &&
                   sizeof(struct arena_traced_call) == 3 * sizeof(uint64_t),
               "assembly writes calls");
#endif

#endif
