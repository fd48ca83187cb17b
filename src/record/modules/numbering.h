// Gives each module a run of function numbers, which hold in all processes of a recording.
#ifndef TARE_RECORD_MODULES_NUMBERING_H
#define TARE_RECORD_MODULES_NUMBERING_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct number_run {
    uint32_t first, end;
};

typedef VEC(struct number_run) numbering_t; // the runs that are taken, in order

// Takes the run that begins at `first`, if it is free.
bool numbering_claim(numbering_t *taken, uint32_t first, uint32_t count);

// These return the first number of a free run, or 0 if there is none. The second is for a plan that
// will keep its numbers in other recordings, and picks some that those are unlikely to need.
uint32_t numbering_take_lowest(numbering_t *taken, uint32_t count);
uint32_t numbering_take_lasting(numbering_t *taken, uint32_t count);

#endif
