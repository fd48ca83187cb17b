// Ten functions with a tenth of the time each. The argument multiplies the work of one of them.
#include <stdlib.h>

enum { ROUNDS = 200, STEPS = 200000 };

static volatile unsigned long sink;

#define TENTH(name, factor)                                                                        \
    __attribute__((noipa)) static void name(int steps) {                                           \
        unsigned long x = sink;                                                                    \
        for (int i = 0; i < steps; i++)                                                            \
            x = x * (factor) + (x >> 9);                                                           \
        sink = x;                                                                                  \
    }

TENTH(changed, 1001)
TENTH(second, 1003)
TENTH(third, 1005)
TENTH(fourth, 1007)
TENTH(fifth, 1011)
TENTH(sixth, 1013)
TENTH(seventh, 1015)
TENTH(eighth, 1017)
TENTH(ninth, 1019)
TENTH(tenth, 1021)

int main(int argc, char **argv) {
    void (*const others[])(int) = {second,  third,  fourth, fifth, sixth,
                                   seventh, eighth, ninth,  tenth};
    int factor = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    for (int round = 0; round < ROUNDS; round++) {
        changed(factor * STEPS);
        for (size_t i = 0; i < sizeof others / sizeof *others; i++)
            others[i](STEPS);
    }
}
