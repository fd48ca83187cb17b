// An interpreter whose handlers jump to each other: a chain of 600,000 tail calls in one frame.
// exit: 0
// calls: op_add 200000
// calls: op_mix 200000
// calls: op_loop 200000
// calls: op_stop 2
// path: op_add;op_mix 200000
// path: op_loop;op_add 199998
// path: op_mix;mixed 200000
// path: main;checkpoint 2
#include "parts/case.h"

struct op {
    long (*run)(const struct op *op, long value, long left);
};

static volatile long steps;

NOINLINE long mixed(long value) {
    steps++;
    return value ^ 1;
}

NOINLINE long op_add(const struct op *op, long value, long left) {
    return op[1].run(op + 1, value + 2, left);
}

NOINLINE long op_mix(const struct op *op, long value, long left) {
    value = mixed(value);
    return op[1].run(op + 1, value, left);
}

NOINLINE long op_loop(const struct op *op, long value, long left) {
    op += --left ? -2 : 1;
    return op->run(op, value, left);
}

NOINLINE long op_stop(const struct op *op, long value, long left) {
    (void)op;
    return value + left;
}

NOINLINE void checkpoint(void) {
    steps++;
}

int main(void) {
    static const struct op code[] = {{op_add}, {op_mix}, {op_loop}, {op_stop}};
    for (int i = 0; i < 2; i++) {
        const struct op *volatile start = code; // or a compiler may specialise op_add for it
        CHECK(start->run(start, 0, 100000) == 200000);
        checkpoint();
    }
    return 0;
}
