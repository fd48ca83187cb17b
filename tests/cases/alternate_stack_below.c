// The signal stack lies far below the thread's own.
// exit: 0
// calls: on_signal 200
// path: on_signal;in_handler 200
// path: exercise;one_round;interrupted 200
// path: exercise;one_round;interrupted;after_return 100
// path: exercise;one_round;after_escape 100
#include "parts/alternate_stack.h"

int main(void) {
    static char stack[STACK_SIZE];
    exercise(stack);
    return 0;
}
