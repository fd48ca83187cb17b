// The C library's own code, which has no probes, calls back again and again: from frames with and
// without a frame pointer, and from two callers in turn. A caller with arguments on the stack calls
// through a pointer too.
// exit: 0
// calls: take 600
// calls: many 300
// path: main;first;fprintf;take 400
// path: main;second;fprintf;take 200
// path: main;first;many 200
// path: main;second;many 100
#include "parts/case.h"

static volatile long taken;

NOINLINE static ssize_t take(void *cookie, const char *bytes, size_t size) {
    (void)cookie;
    taken += *bytes;
    return (ssize_t)size;
}

NOINLINE static void many(long a, long b, long c, long d, long e, long f, long g, long h) {
    taken += a + b + c + d + e + f + g + h;
}

static void (*volatile by_pointer)(long, long, long, long, long, long, long, long) = many;

NOINLINE static void first(FILE *stream, int number) {
    CHECK(fprintf(stream, "%d\n", number) > 0);
    by_pointer(1, 2, 3, 4, 5, 6, 7, number);
    CHECK(fprintf(stream, "%.1f\n", number * 0.5) > 0);
}

NOINLINE static void second(FILE *stream, int number) {
    CHECK(fprintf(stream, "%x\n", number) > 0);
    by_pointer(7, 6, 5, 4, 3, 2, 1, number);
    CHECK(fprintf(stream, "%o\n", number) > 0);
}

int main(void) {
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take});
    CHECK(stream && setvbuf(stream, NULL, _IOLBF, 0) == 0);
    for (int i = 0; i < 300; i++)
        (i % 3 ? first : second)(stream, i);
    return 0;
}
