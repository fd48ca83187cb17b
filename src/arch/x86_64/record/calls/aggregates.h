// How a parameter that fits no single register is passed; see the System V ABI, section 3.2.3.
#ifndef TARE_RECORD_CALLS_AGGREGATES_H
#define TARE_RECORD_CALLS_AGGREGATES_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct passing {
    uint32_t integers, reals; // the registers that it takes if all are free; none if it never does
    uint32_t words, aligned_words; // on the stack otherwise
};

// False where that cannot be told, as for a class that may have a destructor.
bool passing_of(Dwarf_Die *type, struct passing *passing);

#endif
