#include "record/recorder.h"

#include <sys/eventfd.h>
#include <unistd.h>

void recorder_lock(struct recorder *recorder) {
    pthread_rwlock_wrlock(&recorder->lock);
}

void recorder_unlock(struct recorder *recorder) {
    pthread_rwlock_unlock(&recorder->lock);
}

void recorder_wake(const struct recorder *recorder) {
    eventfd_write(recorder->wake_main, 1);
}

void start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        _exit(1); // the program carries on, and the command says that the recorder has died
    pthread_detach(thread);
}
