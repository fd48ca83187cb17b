// The private memory that goes with one tree: the shadow that protocol/probe.h describes, the
// list of its rows, and room for the slow path. It is sparse, and fork wipes it.
#ifndef TARE_RUNTIME_SHADOW_REGION_H
#define TARE_RUNTIME_SHADOW_REGION_H

#include "runtime/tree/index.h"

enum { SPARE_STACK = 1 << 20 };

// A call that is running, and whose slots are to be filled.
struct open_call {
    reference_t *slot, *own_slot; // either may be NULL
    uint32_t function;
};

struct region {
    bool ours; // of the blank one: fork has not wiped it
    struct region *next_free;
    struct long_search {
        uintptr_t start, end; // no word between returns into its slot
        uintptr_t found;      // the word at the end, if that does
    } last_search;
    uint32_t open_count;
    struct open_call open[MOST_OPEN_CALLS]; // for walks, which may interrupt each other
    _Alignas(PAGE) char spare_stack[SPARE_STACK];
};

// Maps what stands in for a region where a thread has none, and makes every new thread start so.
bool regions_create(void);
void regions_destroy(void);

// False in a child of fork that the runtime has not yet noticed.
bool regions_are_ours(void);

// In such a child: the other threads' regions are free.
void regions_inherit(void);

// Maps some for threads to come, while there is no limit on address space.
void regions_reserve(void);

// Gives the calling thread the region and the table of that record.
bool region_enter(uint32_t thread);
void region_leave(void);

static inline reference_t *slot_of(uintptr_t stack_address) {
    return (reference_t *)(local.shadow + (uint32_t)stack_address);
}

static inline reference_t *own_slot_of(uintptr_t return_place) {
    return slot_of(return_place) + OWN_SLOT / SLOT_STEP;
}

#endif
