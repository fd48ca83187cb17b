// Two threaded interpreters: one with a table of labels, and one with differences between labels,
// which leave no relocation behind. Some handlers are a bare return.
// exit: 0
// path: main;by_address 300
// path: main;by_difference 300
// path: main;by_address;noted 200
// path: main;by_difference;noted 200
#include "parts/case.h"

static volatile long notes;

NOINLINE void noted(void) {
    notes++;
}

#define HANDLERS(next)                                                                             \
    next;                                                                                          \
    add:                                                                                           \
    value += 3;                                                                                    \
    next;                                                                                          \
    twice:                                                                                         \
    value *= 2;                                                                                    \
    next;                                                                                          \
    note:                                                                                          \
    noted();                                                                                       \
    next;                                                                                          \
    negate:                                                                                        \
    value = -value;                                                                                \
    stop:                                                                                          \
    return value

NOINLINE long by_address(const unsigned char *code, long value) {
    static void *const labels[] = {&&add, &&twice, &&note, &&negate, &&stop};
    HANDLERS(goto * labels[*code++]);
}

NOINLINE long by_difference(const unsigned char *code, long value) {
#define FROM_ADD(label) (int)((char *)&&label - (char *)&&add)
    static const int offsets[] = {0, FROM_ADD(twice), FROM_ADD(note), FROM_ADD(negate),
                                  FROM_ADD(stop)};
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): all code ends in a stop
    HANDLERS(goto * ((char *)&&add + offsets[*code++]));
}

int main(void) {
    static const unsigned char first[] = {0, 1, 2, 0, 4}, second[] = {2, 1, 3}, third[] = {4};
    static const unsigned char *const volatile codes[] = {first, second, third};
    for (long i = 0; i < 300; i++) {
        long expected[] = {(i + 3) * 2 + 3, -2 * i, i};
        CHECK(by_address(codes[i % 3], i) == expected[i % 3]);
        CHECK(by_difference(codes[i % 3], i) == expected[i % 3]);
    }
    return 0;
}
