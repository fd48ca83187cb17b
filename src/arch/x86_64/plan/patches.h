// The bytes that change in the module itself.
#ifndef TARE_PLAN_PATCHES_H
#define TARE_PLAN_PATCHES_H

#include "code/code.h"
#include "plan/assembler.h"

struct patches {
    const struct code *code;
    VEC(struct plan_patch) list; // by address
};

// Each makes the module's code lead to a label.
void patch_gate(struct patches *patches, const struct instruction *instruction, struct place place);
void patch_branch(struct patches *patches, const struct instruction *branch, struct place place);

// Once the assemblers' sections are placed.
void patches_link(struct patches *patches, const struct assembler *all);

// Takes over those of the code that follows.
void patches_join(struct patches *patches, struct patches *later);

#endif
