// A jump table with no bounds check, whose targets fall into each other, return at once, leave by
// tail calls and lie in a cold part. Its indirect jump is not a call.
// exit: 0
// path: main;choose 1000
// path: main;choose;common 200
// path: main;choose;rare 100
// path: main;checkpoint 1000
#include "parts/case.h"

static volatile long steps;

NOINLINE long common(long value) {
    steps++;
    return value + 100;
}

__attribute__((cold)) NOINLINE long rare(long value) {
    steps++;
    return value + 200;
}

NOINLINE long choose(long value, unsigned which) {
    NO_TAIL_CALL();
    switch (which) {
    case 0:
        value++;
        __attribute__((fallthrough));
    case 1:
        value *= 2;
        __attribute__((fallthrough));
    case 2:
        return value;
    case 3:
        value--;
        __attribute__((fallthrough));
    case 4:
        return common(value);
    case 5:
        return rare(value);
    case 6:
        return 0;
    case 7:
        return -value;
    case 8:
        return value ^ 5;
    case 9:
        return value << 4;
    default:
        __builtin_unreachable();
    }
}

NOINLINE void checkpoint(void) {
    steps++;
}

int main(void) {
    for (long i = 0; i < 1000; i++) {
        long expected[] = {2 * i + 2, 2 * i, i, i + 99, i + 100, i + 200, 0, -i, i ^ 5, i << 4};
        CHECK(choose(i, (unsigned)(i % 10)) == expected[i % 10]);
        checkpoint();
    }
    return 0;
}
