// The functions of a Plan 9 a.out or an ELF executable, for naming addresses.
#ifndef TARE_PROFILE_PLAN9_SYMBOLS_H
#define TARE_PROFILE_PLAN9_SYMBOLS_H

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

struct symbol {
    char *name;
    uint64_t address;
    uint64_t size; // 0 where it reaches to the next symbol
    size_t order;  // in the file; of several at one address, the last names it
};

struct symbols {
    VEC(struct symbol) sorted;
};

// The symbols need freeing even after a failure.
bool symbols_read(struct symbols *symbols, const char *path, struct error *error);

// The function that holds the address, or NULL.
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

void symbols_free(struct symbols *symbols);

#endif
