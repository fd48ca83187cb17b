// Whole AVX registers, the rounding mode and the sticky floating-point flags cross calls intact.
// flags: -lm
// exit: 0
// calls: rounding_kept 20000
#include "parts/case.h"

#include <fenv.h>

#define AVX __attribute__((target("avx")))

typedef double wide __attribute__((vector_size(32)));

static volatile long steps;

AVX NOINLINE wide weighted(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h) {
    steps++;
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

AVX NOINLINE wide reversed(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h) {
    return weighted(h, g, f, e, d, c, b, a);
}

AVX NOINLINE void use_vectors(void) {
    for (int i = 0; i < 20000; i++) {
        wide x = {i, i + 10, i + 20, i + 30};
        wide sum = reversed(x + 7, x + 6, x + 5, x + 4, x + 3, x + 2, x + 1, x);
        for (int lane = 0; lane < 4; lane++)
            CHECK(sum[lane] == 36 * x[lane] + 168);
    }
    printf("calls: weighted %ld\ncalls: reversed %ld\n", steps, steps);
}

NOINLINE int rounding_kept(void) {
    return fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT);
}

int main(void) {
    if (__builtin_cpu_supports("avx"))
        use_vectors();
    CHECK(fesetround(FE_UPWARD) == 0 && feclearexcept(FE_ALL_EXCEPT) == 0);
    for (int i = 0; i < 20000; i++)
        CHECK(rounding_kept());
    return 0;
}
