// Writes each chunk's stub, and the patches that lead to it.
#ifndef TARE_PLAN_STUBS_H
#define TARE_PLAN_STUBS_H

#include "code/shards.h"
#include "plan/assembler.h"
#include "plan/patches.h"

// Each shard of the chunks has an assembler and patches of its own.
struct stubs {
    const struct code *code;
    size_t count;
    struct assembler outs[MOST_WORKERS];
    struct patches patches[MOST_WORKERS]; // once they are written, the first has them all
    uint32_t *ways_in;                    // for each chunk, its first label
    uint32_t *copies;                     // for each instruction, the label of its copy, or NONE
};

// `start` is where the code will lie in the plan.
void stubs_write(struct stubs *stubs, const struct code *code, uint32_t start);
void stubs_free(struct stubs *stubs);

#endif
