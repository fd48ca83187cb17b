// What the programs in the library's tests share.
#ifndef METERING_H
#define METERING_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tare.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static inline long long clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline void nap(int ms) {
    usleep((useconds_t)ms * 1000);
}

static inline void burn(int ms) {
    for (long long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * MS;
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

// Prints a label and the time, so that a test can bound a figure however busy the machine is.
static inline void mark(const char *label) {
    dprintf(STDOUT_FILENO, "%s %lld\n", label, clock_ns(CLOCK_MONOTONIC));
}

static inline pthread_t spawn(void *(*function)(void *), long argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static inline void in_threads(int count, void *(*function)(void *)) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++)
        threads[i] = spawn(function, i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static inline int64_t value_now(enum tare_figure figure, const char *name) {
    tare_figures *figures = tare_read();
    int64_t value = tare_value(figures, figure, name);
    tare_free(figures);
    return value;
}

#endif
