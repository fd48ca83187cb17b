// Each fibre is resumed by a new thread, after the one that it last ran on has ended.
// exit: 0
// calls: body 3
// calls: fibre_switch 600
// path: body;turn;yield 300
// path: body;turn;work 297
// path: schedule;resume 300
// path: schedule;work 300
#define FIBRE_LEAVE "ret"
#include "parts/fibre.h"

#include <pthread.h>

int main(void) {
    create_fibres();
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, schedule, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    CHECK(steps == 597);
    return 0;
}
