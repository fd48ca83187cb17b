// The probes themselves. Each is emitted into the current section and falls through when done; its
// rarely taken part goes to the cold section.
#ifndef TARE_PLAN_PROBES_H
#define TARE_PLAN_PROBES_H

#include "elf/image.h"
#include "plan/assembler.h"

struct probe {
    struct assembler *out;
    uint32_t address; // the instruction that it stands before
    unsigned live;    // the scratch that it must keep
    bool ticks;
    uint32_t word;     // its function's number and flags
    uint32_t function; // its function's address
};

// What an indirect jump reads its target from: a slot of the GOT, or its own operand.
struct jump_source {
    const struct place *slot;
    const uint8_t *bytes;
    uint8_t length, field;
};

// `may_interrupt` labels an earlier way in, for a function that could be a signal handler.
void probe_entry(const struct probe *probe, struct place direct, bool may_interrupt);
void probe_tail_entry(const struct probe *probe);

// `shared` code is also run by functions that have no frame.
void probe_exit(const struct probe *probe, uint32_t kind, bool shared);

// Before an indirect jump, or before a direct one to `function` where `source` is NULL.
void probe_jump(const struct probe *probe, const struct jump_source *source);

void probe_resume(const struct probe *probe, struct frame_rule rule);

// Only tells the runtime.
void probe_event(const struct probe *probe, uint32_t kind);
void probe_find_unwind(const struct probe *probe);

// Goes on to the system call at `address`, or past it if the runtime has made it.
void probe_syscall(const struct probe *probe, uint8_t length);

#endif
