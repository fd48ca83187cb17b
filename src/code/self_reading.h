// Finds the code that a program treats as data, or whose addresses it must recognise.
#ifndef TARE_CODE_SELF_READING_H
#define TARE_CODE_SELF_READING_H

#include "code/code.h"

// Instructions that name an address without accessing it, in the order of their own addresses.
typedef VEC(const struct instruction *) takers_t;

// Calls such chunks unsafe, or fixes in place those of their instructions that may fault.
void protect_self_read_code(struct code *code, const takers_t *takers);

// The first reason stays.
static inline void refuse_chunk(struct chunk *chunk, const char *reason) {
    if (!chunk->unsafe)
        chunk->unsafe = reason;
}

#endif
