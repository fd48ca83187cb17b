// Fibres switch stacks by hand, and leave the switch by a jump that looks like a tail call.
// exit: 0
// calls: body 3
// calls: fibre_switch 600
// path: body;turn;yield 300
// path: body;turn;work 297
// path: main;schedule;resume 300
// path: main;schedule;work 300
#define FIBRE_LEAVE "pop %rax; jmp *%rax"
#include "parts/fibre.h"

int main(void) {
    create_fibres();
    for (int i = 0; i < 100; i++)
        schedule(NULL);
    CHECK(steps == 597);
    return 0;
}
