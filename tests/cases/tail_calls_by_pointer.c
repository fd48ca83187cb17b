// One jump leads in turn to a function that is also called, to one without a probe, and through the
// PLT. Each repeats, so that it is also taken once its target is known.
// flags: -fno-builtin
// exit: 0
// calls: hand_on 3000
// calls: twice 4000
// calls: leaf 4000
// path: main;hand_on;twice;leaf 1000
// path: main;twice;leaf 3000
#include "parts/case.h"

#include <string.h>

typedef size_t step(const char *);

static volatile size_t steps;

NOINLINE void leaf(void) {
    steps++;
}

NOINLINE size_t twice(const char *text) {
    leaf();
    return 2 * strlen(text);
}

static step *volatile again = twice;

NOINLINE size_t hand_on(const char *text, step *next) {
    steps++;
    return next(text);
}

int main(void) {
    step *const nexts[] = {twice, strlen, (step *)(void *)atol};
    const size_t results[] = {6, 3, 123};
    for (int i = 0; i < 3000; i++) {
        CHECK(hand_on("123", nexts[i % 3]) == results[i % 3]);
        CHECK(again("1") == 2);
    }
    return 0;
}
