// The probes themselves. Each is emitted into the current section and falls through when done; its
// rarely taken part goes to the cold section.
#ifndef TARE_PLAN_PROBES_H
#define TARE_PLAN_PROBES_H

#include "plan/assembler.h"

enum { STUB_ALIGNMENT = 16 };

struct probe {
    struct assembler *out;
    uint32_t address;       // the instruction that it stands before
    unsigned live;          // the scratch that it must keep
    unsigned live_directly; // the same at an entry, for callers that name the function
    unsigned spared;        // live scratch that only its slow path overwrites
    bool positions;         // it says where the thread is
    bool ticks;             // and reads the clock
    bool counts_reads;      // of the clock, which timed calls subtract
    bool timed;             // a timed call may end in its function
    bool tracing;           // and a traced one
    bool spares_stack;      // it must not be what overflows the stack

    uint32_t word;     // its function's number and flags
    uint32_t function; // its function's address
    uint16_t place, depth;
    bool fills_own_slot, only_jumps;
    uint32_t intercept;
    uint32_t trace; // PLAN_TRACED and PLAN_TRACE_ROOT
};

// What an indirect jump reads its target from: a slot of the GOT, or its own operand.
struct jump_source {
    const struct place *slot;
    const uint8_t *bytes;
    uint8_t length, field;
};

// The labels of a function's entries. Direct calls must have filled their slot.
struct entries {
    struct place by_call, by_jump[2]; // as a chunk's `jumped_to`
    struct place by_plt_call, by_plt_jump;
    bool called, jumped_to[2];
    uint32_t plt_entry, plt_slot; // or 0
};

// Follows a gate, and ends in the hot section.
void probe_entry(const struct probe *probe, const struct entries *entries);

// Once the call is counted, with its node in r10, which it keeps. It overwrites r11.
void probe_trace(const struct probe *probe);

// Between a call and its callee's entry: fills the slot from the caller's own.
void probe_call(const struct probe *probe, const struct plan_range *range);

// `shared` code is also run by functions that have no probe.
void probe_exit(const struct probe *probe, bool shared);

// Before an indirect jump, or before a direct one to `function` where `source` is NULL.
void probe_jump(const struct probe *probe, const struct jump_source *source);
void probe_switch_jump(const struct probe *probe, const struct jump_source *source);

// Only tells the runtime.
void probe_event(const struct probe *probe, uint32_t kind);

// Goes on to the system call at `address`, or past it if the runtime has made it.
void probe_syscall(const struct probe *probe, uint8_t length);

#endif
