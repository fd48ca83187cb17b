// Where a function's arguments are when it is entered; see the System V ABI, section 3.2.3.
#ifndef TARE_RECORD_CALLS_CONVENTION_H
#define TARE_RECORD_CALLS_CONVENTION_H

#include "base/vec.h"

// A larger result goes through a pointer, which takes the first integer register.
enum { LARGEST_REGISTER_RESULT = 16 };

// Which argument a register holds, by DWARF's number for it; or -1.
static inline int integer_argument_in(unsigned number) {
    static const unsigned registers[] = {5, 4, 1, 2, 8, 9};
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (registers[i] == number)
            return (int)i;
    return -1;
}

static inline int real_argument_in(unsigned number) {
    enum { FIRST = 17, LAST = 24 };
    return number >= FIRST && number <= LAST ? (int)number - FIRST : -1;
}

#endif
