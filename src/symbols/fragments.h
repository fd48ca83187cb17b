// Joins a cold part to its function, by the planner's evidence but without decoding a whole module.
#ifndef TARE_SYMBOLS_FRAGMENTS_H
#define TARE_SYMBOLS_FRAGMENTS_H

#include "code/code.h"

// A zeroed one is filled in when it is first needed.
struct fragments {
    struct decoder *decoder;
    edges_t jumps; // that may lead into a fragment, by where they lead
};

// The function that a chunk is part of, or else the chunk itself.
const struct chunk *function_holding(struct fragments *fragments, struct code *code,
                                     struct chunk *chunk);
void fragments_free(struct fragments *fragments);

#endif
