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

static void add_long(struct stubs *stubs, uint32_t address, uint8_t opcode, enum patch_kind kind,
                     struct place place) {
    struct plan_patch patch = patch_at(stubs, address, JUMP_SIZE);
    patch.after[0] = opcode;
    patch.kind = (uint8_t)kind;
    VEC_PUSH(stubs->pending, (struct pending_patch){patch, place});
}

// Points the short jump that ends at `end` to the instruction's island.
static void add_short(struct stubs *stubs, const struct instruction *user, uint32_t end,
                      bool is_gate, struct place place) {
    uint32_t island = map_get(&stubs->code->islands, user->address, 0);
    struct plan_patch patch = patch_at(stubs, end - SHORT_JUMP_SIZE, SHORT_JUMP_SIZE);
    if (is_gate)
        patch.after[0] = OPCODE_SHORT_JUMP;
    patch.after[1] = (uint8_t)(island - end);
    VEC_PUSH(stubs->patches, patch);
    add_long(stubs, island, OPCODE_JUMP, PATCH_ISLAND, place);
}

// Makes these bytes part of the instruction after them, so that no signal lands among them.
static void add_prefixes(struct stubs *stubs, uint32_t address, uint32_t end) {
    for (; address < end; address++) {
        struct plan_patch patch = patch_at(stubs, address, 1);
        patch.after[0] = PREFIX_IGNORED;
        VEC_PUSH(stubs->patches, patch);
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
    struct plan_patch patch = patch_at(stubs, end - FIELD_SIZE, FIELD_SIZE);
    patch.kind = PATCH_TO_STUB;
    VEC_PUSH(stubs->pending, (struct pending_patch){patch, place});
}

static int by_address(const void *left, const void *right) {
    const struct plan_patch *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void patches_link(struct stubs *stubs) {
    VEC_EACH (pending, stubs->pending) {
        struct plan_patch patch = pending->patch;
        uint32_t distance =
            label_offset(&stubs->out, pending->place) - (patch.address + patch.size);
        memcpy(patch.after + patch.size - FIELD_SIZE, &distance, FIELD_SIZE);
        VEC_PUSH(stubs->patches, patch);
    }
    VEC_SORT(stubs->patches, by_address);
}
