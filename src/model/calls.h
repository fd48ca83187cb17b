// Single calls: what happened inside the slowest, and the latest of those that were traced.
#ifndef TARE_MODEL_CALLS_H
#define TARE_MODEL_CALLS_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

// What one call added to a node at or below its own. The probes' cost is left out.
struct call_part {
    uint32_t node;
    uint64_t calls, self_ns;
};

enum argument_kind {
    ARGUMENT_SIGNED,
    ARGUMENT_UNSIGNED,
    ARGUMENT_REAL, // the bits of a double
    ARGUMENT_POINTER,
    ARGUMENT_STRING,
    ARGUMENT_KINDS,
};

struct call_argument {
    const char *name;
    const char *text; // of a string
    uint32_t kind;
    uint64_t value;
};

// Time by the kernel's state; see enum os_state.
struct call_state {
    uint32_t state;
    uint64_t ns;
};

// Any of its lists may be empty, where that was not recorded.
struct call_detail {
    uint64_t unix_ns;
    VEC(struct call_part) parts;
    VEC(struct call_part) unplaced; // only in the recorder: their nodes are still sampled paths
    VEC(struct call_state) states;
    VEC(struct call_argument) arguments;
};

struct traced_call {
    uint32_t node, thread;
    uint64_t start_ns, ns;
    uint32_t tid;    // tells apart the threads of a summed row
    bool unfinished; // it had not returned when its thread, or the recording, ended
};

struct calls {
    VEC(struct call_detail) details; // a slow call's `detail` is an index here, plus one
    VEC(struct traced_call) trace;   // for each thread, in the order in which they ended
    uint64_t dropped;                // traced calls that later ones have pushed out
};

struct codec;
struct profile;

void code_call_sections(struct codec *codec);

// Sorts the slow calls, and keeps so many that have returned and as many that have not.
void slowest_trim(struct profile *profile, size_t most);

void calls_free(struct calls *calls);

#endif
