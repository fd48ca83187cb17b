// Usage: many_paths NODES
// Makes a call tree of about that many nodes, by calling 100 functions from one another.
#include <stdlib.h>

enum { FUNCTIONS = 100, DEPTH = 4 };

typedef void step(int depth);

static step *const steps[FUNCTIONS];
static char busy[FUNCTIONS];
static long left;

static inline __attribute__((always_inline)) void visit(int self, int depth) {
    busy[self] = 1;
    for (int next = 0; depth < DEPTH && next < FUNCTIONS && left > 0; next++) {
        if (!busy[next]) {
            left--;
            steps[next](depth + 1);
        }
    }
    busy[self] = 0;
}

// clang-format off
#define TEN(m, t) m(t, 0) m(t, 1) m(t, 2) m(t, 3) m(t, 4) m(t, 5) m(t, 6) m(t, 7) m(t, 8) m(t, 9)
#define ALL(m) TEN(m, 0) TEN(m, 1) TEN(m, 2) TEN(m, 3) TEN(m, 4) \
               TEN(m, 5) TEN(m, 6) TEN(m, 7) TEN(m, 8) TEN(m, 9)
#define DEFINE(t, u) static void step_##t##u(int depth) { visit(10 * (t) + (u), depth); }
#define NAME(t, u) step_##t##u,
ALL(DEFINE)
static step *const steps[FUNCTIONS] = {ALL(NAME)};
// clang-format on

int main(int argc, char **argv) {
    left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    steps[0](-1);
    return 0;
}
