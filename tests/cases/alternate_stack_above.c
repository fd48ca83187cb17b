// The signal stack lies far above the thread's own, so every open frame seems to have ended.
// exit: 0
// calls: on_signal 200
// path: on_signal;in_handler 200
// path: exercise;one_round;interrupted 200
// path: exercise;one_round;interrupted;after_return 100
// path: exercise;one_round;after_escape 100
#include "parts/alternate_stack.h"

#include <pthread.h>

int main(void) {
    char stack[STACK_SIZE];
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, exercise, stack) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return 0;
}
