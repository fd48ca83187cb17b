// Writes each chunk's stub, and the patches that lead to it.
#ifndef TARE_PLAN_STUBS_H
#define TARE_PLAN_STUBS_H

#include "plan/code.h"
#include "plan/x86_64/assembler.h"

struct stubs {
    const struct code *code;
    struct assembler out;
    uint32_t *copies;               // for each instruction that is copied, its label
    VEC(struct plan_patch) patches; // by address
};

// `start` is where the code will lie in the plan.
struct stubs stubs_write(const struct code *code, uint32_t start);
void stubs_free(struct stubs *stubs);

// For stubs_write, from patches.c. Each makes the module's code lead to a label.
void patch_gate(struct stubs *stubs, const struct instruction *instruction, struct place place);
void patch_branch(struct stubs *stubs, const struct instruction *branch, struct place place);
void patches_link(struct stubs *stubs);

#endif
