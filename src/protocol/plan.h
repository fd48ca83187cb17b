// A plan: everything that the runtime needs to probe one module, wherever that is loaded.
//
// It is one block: this header, the stubs, then the tables. The runtime copies the block to within
// 2 GB of the module, fixes it up and makes it executable. An `address` is a distance from the
// plan's `base`, and an `offset` one from the start of the block.
#ifndef TARE_PROTOCOL_PLAN_H
#define TARE_PROTOCOL_PLAN_H

#include "cfi/return_rules.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PLAN_SEGMENTS = 8, PATCH_SIZE = 5 };

struct plan_table {
    uint32_t offset, count;
};

struct plan_span {
    uint32_t address, size;
};

struct plan_segment {
    struct plan_span span;
    uint32_t protection;
};

// What the stubs read; the runtime fills it in.
struct plan_links {
    uint64_t probe, syscall, intercept; // the runtime's trampolines
    uint64_t entry;                     // for a gate's slow path
    uint64_t nodes, jump_targets;
    uint64_t blank; // memory that holds only zeroes
};

struct plan {
    struct plan_links links;
    uint64_t base; // the lowest address in the module's file
    uint32_t size, module_size;

    struct plan_table code;    // bytes
    struct plan_table origins; // struct plan_origin
    struct plan_table fixups;  // uint32_t: an offset times FIXUP_KINDS, plus the kind
    struct plan_table patches; // struct plan_patch
    struct plan_table ranges;  // struct plan_range
    struct plan_table places;  // uint16_t: each function's first place in a row
    // The runtime reads no further.
    struct plan_table functions; // struct plan_function
    struct plan_table parts;     // struct plan_part; only if the whole module was planned
    struct plan_table texts;     // bytes; offset 0 in it means none

    struct plan_segment segments[PLAN_SEGMENTS]; // the executable ones
    struct plan_span plt;
    uint32_t signal_return;    // in libc: the address that signal handlers return to
    uint32_t tid_offset;       // in libc: where a thread's control block holds its id
    uint32_t build_id;         // a text
    uint32_t remarks;          // a text: sentences for the profile's notes
    uint32_t lacks_debug_info; // so it is made again once that has come
    uint32_t refusal;          // a text: why nothing in the module is probed
};

// What is added to a 32-bit field of the stubs.
enum fixup_kind {
    FIXUP_MODULE,   // the module's distance from the block
    FIXUP_FUNCTION, // the number of the module's first function
    FIXUP_TAG,      // the same, in bytes of a row
    FIXUP_LOCAL,    // the runtime's offset in thread storage
    FIXUP_KINDS,
};

enum patch_kind {
    PATCH_PLAIN,
    PATCH_TO_STUB, // its last four bytes need the block's distance from the module
    PATCH_ISLAND,  // the same, for a jump in spare bytes, which no unwind table describes
};

struct plan_patch {
    uint32_t address;
    uint8_t size;
    uint8_t kind;
    uint8_t before[PATCH_SIZE], after[PATCH_SIZE];
};

// From `offset` up to the next one, the stubs stand in for the instruction at `address`.
struct plan_origin {
    uint32_t offset, address;
    uint16_t lowered; // how far they have moved the stack pointer down
    uint16_t resumes; // a stopped thread may be moved between `address` and `offset`
};

// A part of a probed function in which all calls are made at the same depth. There its return
// address lies at `offset` from `base`. Ranges stand in the order of their addresses.
struct plan_range {
    struct plan_span span;
    uint32_t function;
    int32_t offset;
    uint16_t depth; // the function fills the slot this far below its return address, or 0
    uint8_t base;   // enum return_base
    bool has_own_slot : 1;
    bool begins : 1; // the function
};

// Whether its calls put their return address where the function has filled the slot.
static inline bool is_at_depth(const struct plan_range *range) {
    return range->base == RETURN_FROM_STACK &&
           range->offset + (int32_t)sizeof(uint64_t) == range->depth;
}

enum plan_function_flag {
    PLAN_INLINED = 1 << 0,
    PLAN_FRAMELESS = 1 << 1,
    PLAN_RUNTIME = 1 << 2, // an entry point of the C runtime, whose insides are not shown
    PLAN_CONSTRUCTOR = 1 << 3,
    PLAN_DLOPEN = 1 << 4,
    PLAN_READY = 1 << 5,
    PLAN_TIMED = 1 << 6,
    PLAN_TRACED = 1 << 7,       // its calls are timed in case they lie below a traced one
    PLAN_TRACE_ROOT = 1 << 8,   // it was given to --trace
    PLAN_TIMED_WITHIN = 1 << 9, // its module has exit probes only for its own timed functions
    PLAN_INNER = 1 << 10,       // with PLAN_RUNTIME: it is no entry point, and is never shown
};

struct plan_function {
    struct plan_span span;
    uint32_t symbol, aliases, file, skipped; // texts
    uint32_t line, flags;
};

// Known code that is none of the functions, such as a cold part. They stand in order of address.
struct plan_part {
    struct plan_span span;
    uint32_t function; // that it belongs to, or UINT32_MAX
};

#define PLAN_TABLE(plan, table) ((const void *)((const char *)(plan) + (plan)->table.offset))

// The origin that covers an offset in the block, or NULL before the first.
static inline const struct plan_origin *origin_at(const struct plan *plan, uint64_t offset) {
    const struct plan_origin *origin = PLAN_TABLE(plan, origins);
    for (uint32_t count = plan->origins.count; count > 1; count -= count / 2)
        if (origin[count / 2].offset <= offset)
            origin += count / 2;
    return plan->origins.count && origin->offset <= offset ? origin : NULL;
}

#endif
