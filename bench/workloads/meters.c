// Prints what each meter adds to a loop, in nanoseconds, beside one reading of the cycle counter.
#include <tare.h>
#include <time.h>

enum { RUNS = 15, FAST = 1000000, SLOW = 20000 };

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define MEASURE(label, rounds, statement)                                                          \
    do {                                                                                           \
        double best = 1e18;                                                                        \
        for (int run = 0; run < RUNS; run++) {                                                     \
            double start = now_ns();                                                               \
            for (int i = 0; i < (rounds); i++) {                                                   \
                statement;                                                                         \
                __asm__ volatile("" ::: "memory");                                                 \
            }                                                                                      \
            double took = now_ns() - start;                                                        \
            best = took < best ? took : best;                                                      \
        }                                                                                          \
        printf("%f %s\n", best / (rounds), label);                                                 \
    } while (0)

int main(int count, char **arguments) {
    const char *unknown_at_compile_time = count ? "a name in a variable" : arguments[0];
    if (count > 1)
        tare_start();
    MEASURE("clock", FAST, __asm__ volatile("" ::"r"(__builtin_ia32_rdtsc())));
    MEASURE("scope", FAST, TARE_SCOPE("scope"));
    MEASURE("two states", FAST, TARE_STATE("a"); TARE_STATE("b"));
    MEASURE("push and pop", FAST, TARE_STATE_PUSH("c"); TARE_STATE_POP());
    MEASURE("count", FAST, TARE_COUNT("count", 1));
    MEASURE("count, name in a variable", FAST, TARE_COUNT(unknown_at_compile_time, 1));
    MEASURE("gauge", FAST, TARE_GAUGE("gauge", i));
    MEASURE("record", FAST, TARE_RECORD("record", i));
    MEASURE("pause", SLOW, TARE_PAUSE("pause"));
    MEASURE("phase", SLOW, TARE_PHASE("phase"));
    return 0;
}
