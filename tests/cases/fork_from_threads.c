// Several threads fork at once, and each child starts a thread of its own.
// exit: 0
// calls: child_step 400
// path: forker;parent_step 40
#include "parts/children.h"

#include <pthread.h>

NOINLINE void *in_child(void *unused) {
    _exit(child_main(unused));
}

NOINLINE void *forker(void *unused) {
    for (int i = 0; i < 10; i++) {
        pthread_t thread;
        pid_t child = fork();
        if (child == 0) {
            CHECK(pthread_create(&thread, NULL, in_child, NULL) == 0);
            pthread_join(thread, NULL);
        }
        await(child);
        parent_step();
    }
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, forker, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
