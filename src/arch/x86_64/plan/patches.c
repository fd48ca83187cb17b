#include "plan/patches.h"

#include "code/machine.h"

#include <string.h>

enum { FIELD_SIZE = 4 };

static struct plan_patch patch_at(const struct patches *patches, uint32_t address, uint32_t size) {
    struct plan_patch patch = {.address = address, .size = (uint8_t)size};
    image_read(&patches->code->image, address, patch.before, size);
    memcpy(patch.after, patch.before, size);
    return patch;
}

// Patches come nearly in order, since an island lies close to its user.
static void add(struct patches *patches, struct plan_patch patch) {
    size_t at = VEC_PUSH(patches->list, patch);
    struct plan_patch *list = patches->list.items;
    for (; at && list[at - 1].address > patch.address; at--) {
        list[at] = list[at - 1];
        list[at - 1] = patch;
    }
}

static uint8_t *field_of(struct plan_patch *patch) {
    return patch->after + patch->size - FIELD_SIZE;
}

// Until the patches are linked, the field holds the label.
static void add_with_label(struct patches *patches, struct plan_patch patch, enum patch_kind kind,
                           struct place label) {
    patch.kind = (uint8_t)kind;
    memcpy(field_of(&patch), &label.value, FIELD_SIZE);
    add(patches, patch);
}

static void add_long(struct patches *patches, uint32_t address, uint8_t opcode,
                     enum patch_kind kind, struct place place) {
    struct plan_patch patch = patch_at(patches, address, JUMP_SIZE);
    patch.after[0] = opcode;
    add_with_label(patches, patch, kind, place);
}

// Points the short jump that ends at `end` to the instruction's island.
static void add_short(struct patches *patches, const struct instruction *user, uint32_t end,
                      bool is_gate, struct place place) {
    uint32_t island = map_get(&patches->code->islands, user->address, 0);
    struct plan_patch patch = patch_at(patches, end - SHORT_JUMP_SIZE, SHORT_JUMP_SIZE);
    if (is_gate)
        patch.after[0] = OPCODE_SHORT_JUMP;
    patch.after[1] = (uint8_t)(island - end);
    add(patches, patch);
    add_long(patches, island, OPCODE_JUMP, PATCH_ISLAND, place);
}

// Makes these bytes part of the instruction after them, so that no signal lands among them.
static void add_prefixes(struct patches *patches, uint32_t address, uint32_t end) {
    for (; address < end; address++) {
        struct plan_patch patch = patch_at(patches, address, 1);
        patch.after[0] = PREFIX_IGNORED;
        add(patches, patch);
    }
}

static void add_call_gate(struct patches *patches, const struct instruction *first,
                          struct place place) {
    const struct instruction *call = first;
    while (!is_call(call))
        call++;
    uint32_t start = call->address + call->length - JUMP_SIZE;
    add_prefixes(patches, first->address, start);
    add_long(patches, start, OPCODE_CALL, PATCH_TO_STUB, place);
}

void patch_gate(struct patches *patches, const struct instruction *instruction,
                struct place place) {
    if (instruction->marks & CALL_GATE)
        add_call_gate(patches, instruction, place);
    else if (instruction->marks & HAS_ISLAND)
        add_short(patches, instruction, instruction->address + SHORT_JUMP_SIZE, true, place);
    else
        add_long(patches, instruction->address, OPCODE_JUMP, PATCH_TO_STUB, place);
}

void patch_branch(struct patches *patches, const struct instruction *branch, struct place place) {
    uint32_t end = branch->address + branch->length;
    if (branch->marks & SHORT) {
        add_short(patches, branch, end, false, place);
        return;
    }
    if (branch->kind != BRANCH && branch->length == JUMP_SIZE + 1) { // it may have been indirect
        add_prefixes(patches, branch->address, end - JUMP_SIZE);
        add_long(patches, end - JUMP_SIZE, branch->kind == CALL ? OPCODE_CALL : OPCODE_JUMP,
                 PATCH_TO_STUB, place);
        return;
    }
    add_with_label(patches, patch_at(patches, end - FIELD_SIZE, FIELD_SIZE), PATCH_TO_STUB, place);
}

void patches_link(struct patches *patches, const struct assembler *all) {
    VEC_EACH (patch, patches->list) {
        if (patch->kind == PATCH_PLAIN)
            continue;
        struct place label = {AT_LABEL, 0};
        memcpy(&label.value, field_of(patch), FIELD_SIZE);
        uint32_t distance = label_offset(all, label) - (patch->address + patch->size);
        memcpy(field_of(patch), &distance, FIELD_SIZE);
    }
}

void patches_join(struct patches *patches, struct patches *later) {
    VEC_EACH (patch, later->list)
        add(patches, *patch);
    VEC_FREE(later->list);
}
