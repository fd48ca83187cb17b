// The bytes that change in the module itself.
#include "plan/x86_64/machine.h"
#include "plan/x86_64/stubs.h"

#include <string.h>

enum { FIELD_SIZE = 4 };

static struct plan_patch patch_at(const struct stubs *stubs, uint32_t address, uint32_t size) {
    struct plan_patch patch = {.address = address, .size = (uint8_t)size};
    image_read(&stubs->code->image, address, patch.before, size);
    memcpy(patch.after, patch.before, size);
    return patch;
}

// Patches come nearly in order, since an island lies close to its user.
static void add(struct stubs *stubs, struct plan_patch patch) {
    size_t at = VEC_PUSH(stubs->patches, patch);
    struct plan_patch *patches = stubs->patches.items;
    for (; at && patches[at - 1].address > patch.address; at--) {
        patches[at] = patches[at - 1];
        patches[at - 1] = patch;
    }
}

static uint8_t *field_of(struct plan_patch *patch) {
    return patch->after + patch->size - FIELD_SIZE;
}

// Until the patches are linked, the field holds the label.
static void add_with_label(struct stubs *stubs, struct plan_patch patch, enum patch_kind kind,
                           struct place label) {
    patch.kind = (uint8_t)kind;
    memcpy(field_of(&patch), &label.value, FIELD_SIZE);
    add(stubs, patch);
}

static void add_long(struct stubs *stubs, uint32_t address, uint8_t opcode, enum patch_kind kind,
                     struct place place) {
    struct plan_patch patch = patch_at(stubs, address, JUMP_SIZE);
    patch.after[0] = opcode;
    add_with_label(stubs, patch, kind, place);
}

// Points the short jump that ends at `end` to the instruction's island.
static void add_short(struct stubs *stubs, const struct instruction *user, uint32_t end,
                      bool is_gate, struct place place) {
    uint32_t island = map_get(&stubs->code->islands, user->address, 0);
    struct plan_patch patch = patch_at(stubs, end - SHORT_JUMP_SIZE, SHORT_JUMP_SIZE);
    if (is_gate)
        patch.after[0] = OPCODE_SHORT_JUMP;
    patch.after[1] = (uint8_t)(island - end);
    add(stubs, patch);
    add_long(stubs, island, OPCODE_JUMP, PATCH_ISLAND, place);
}

// Makes these bytes part of the instruction after them, so that no signal lands among them.
static void add_prefixes(struct stubs *stubs, uint32_t address, uint32_t end) {
    for (; address < end; address++) {
        struct plan_patch patch = patch_at(stubs, address, 1);
        patch.after[0] = PREFIX_IGNORED;
        add(stubs, patch);
    }
}

static void add_call_gate(struct stubs *stubs, const struct instruction *first,
                          struct place place) {
    const struct instruction *call = first;
    while (!is_call(call))
        call++;
    uint32_t start = call->address + call->length - JUMP_SIZE;
    add_prefixes(stubs, first->address, start);
    add_long(stubs, start, OPCODE_CALL, PATCH_TO_STUB, place);
}

void patch_gate(struct stubs *stubs, const struct instruction *instruction, struct place place) {
    if (instruction->marks & CALL_GATE)
        add_call_gate(stubs, instruction, place);
    else if (instruction->marks & HAS_ISLAND)
        add_short(stubs, instruction, instruction->address + SHORT_JUMP_SIZE, true, place);
    else
        add_long(stubs, instruction->address, OPCODE_JUMP, PATCH_TO_STUB, place);
}

void patch_branch(struct stubs *stubs, const struct instruction *branch, struct place place) {
    uint32_t end = branch->address + branch->length;
    if (branch->marks & SHORT) {
        add_short(stubs, branch, end, false, place);
        return;
    }
    if (branch->kind != BRANCH && branch->length == JUMP_SIZE + 1) { // it may have been indirect
        add_prefixes(stubs, branch->address, end - JUMP_SIZE);
        add_long(stubs, end - JUMP_SIZE, branch->kind == CALL ? OPCODE_CALL : OPCODE_JUMP,
                 PATCH_TO_STUB, place);
        return;
    }
    add_with_label(stubs, patch_at(stubs, end - FIELD_SIZE, FIELD_SIZE), PATCH_TO_STUB, place);
}

void patches_link(struct stubs *stubs) {
    VEC_EACH (patch, stubs->patches) {
        if (patch->kind == PATCH_PLAIN)
            continue;
        struct place label = {AT_LABEL, 0};
        memcpy(&label.value, field_of(patch), FIELD_SIZE);
        uint32_t distance = label_offset(&stubs->out, label) - (patch->address + patch->size);
        memcpy(field_of(patch), &distance, FIELD_SIZE);
    }
}
