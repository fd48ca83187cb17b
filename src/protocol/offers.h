// A process asks about all its new modules in one request, and gets an offer for each.
#ifndef TARE_PROTOCOL_OFFERS_H
#define TARE_PROTOCOL_OFFERS_H

#include "protocol/displacements.h"
#include "protocol/probe.h"
#include "protocol/requests.h"

#include <stdbool.h>

enum { MOST_OFFERS = 512 };

// The loader's name for the module follows it, and is empty for the program.
struct module_query {
    uint64_t bias;    // what the loader has added to the file's addresses
    uint64_t address; // inside the module
};

// A file that a process can map, in place of copying the plan and patching its own code.
struct plan_mapping {
    uint64_t block_offset;
    uint64_t text_offset;  // the same as in the module's own file
    struct plan_span text; // whole pages of the module, already patched; may be empty
    int32_t distance;      // the module's address less the block's, which both are ready for
};

struct module_offer {
    uint32_t first_function; // 0 if there is nothing to apply
    uint32_t block_size, module_size;
    bool reads_mappings; // it may look in /proc to learn which file some code is from
    uint64_t base;
    int32_t file; // the recorder's descriptor of `mapping`'s file, or -1
    uint64_t inode;
    struct plan_mapping mapping;
};

static inline struct block_label *label_of(const struct plan *plan) {
    return (struct block_label *)(plan + 1);
}

static inline uint32_t fixup_amount(const struct block_label *label, uint32_t kind) {
    const uint32_t amounts[FIXUP_KINDS] = {
        [FIXUP_MODULE] = (uint32_t)(label->module - label->block),
        [FIXUP_FUNCTION] = label->first_function,
        [FIXUP_TAG] = label->first_function * ENTRY_SIZE,
        [FIXUP_LOCAL] = label->local_offset,
    };
    return amounts[kind];
}

static inline bool block_suits(const struct plan *plan, const struct block_label *label) {
    for (uint32_t kind = 0; kind < FIXUP_KINDS; kind++)
        if (fixup_amount(label, kind) != fixup_amount(label_of(plan), kind))
            return false;
    return true;
}

// Stubs that suit the label already are left untouched, so that their pages can be shared.
static inline void block_fix_up(struct plan *plan, const struct block_label *label) {
    uint32_t changes[FIXUP_KINDS], count = block_suits(plan, label) ? 0 : plan->fixups.count;
    for (uint32_t kind = 0; kind < FIXUP_KINDS; kind++)
        changes[kind] = fixup_amount(label, kind) - fixup_amount(label_of(plan), kind);
    const uint32_t *fixups = PLAN_TABLE(plan, fixups);
    for (uint32_t i = 0; i < count; i++)
        add_to_field((char *)plan + fixups[i] / FIXUP_KINDS, changes[fixups[i] % FIXUP_KINDS]);
    *label_of(plan) = *label;
}

_Static_assert(MOST_OFFERS * sizeof(struct module_offer) <= REQUEST_SIZE, "offers fit in a slot");

#endif
