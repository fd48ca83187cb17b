// Changes to memory that only the calling thread writes. Each is one instruction, so a signal's
// handler cannot come between its parts. A locked one would also wait for every earlier store.
#ifndef TARE_BASE_OWN_MEMORY_H
#define TARE_BASE_OWN_MEMORY_H

#include <stdbool.h>

#define OWN_CHANGE_(code, place, value)                                                            \
    ({                                                                                             \
        __typeof__(place) operand_ = (value);                                                      \
        __asm__ volatile(code " %1, %0" : "+m"(place) : "r"(operand_) : "memory");                 \
    })

#define OWN_ADD(place, amount) OWN_CHANGE_("add", place, amount)
#define OWN_OR(place, bits) OWN_CHANGE_("or", place, bits)
#define OWN_AND(place, bits) OWN_CHANGE_("and", place, bits)

// Returns whether the place held `old`, and so was changed.
#define OWN_COMPARE_AND_SWAP(place, old, new)                                                      \
    ({                                                                                             \
        __typeof__(place) expected_ = (old);                                                       \
        bool swapped_;                                                                             \
        __asm__ volatile("cmpxchg %3, %1"                                                          \
                         : "=@ccz"(swapped_), "+m"(place), "+a"(expected_)                         \
                         : "r"((__typeof__(place))(new))                                           \
                         : "memory");                                                              \
        swapped_;                                                                                  \
    })

#endif
