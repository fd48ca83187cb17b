// A library whose constructor takes a tenth of a second.
#include "../cases/parts/case.h"

NOINLINE void build_table(void) {
    usleep(50000);
    NO_TAIL_CALL();
}

__attribute__((constructor)) static void prepare(void) {
    build_table();
    build_table();
    NO_TAIL_CALL();
}
