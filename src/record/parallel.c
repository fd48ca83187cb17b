#include "record/parallel.h"

#include "base/cpus.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/param.h>

enum { LEAST_RUN = 1 << 16 };

struct run {
    void (*work)(void *context, size_t first, size_t end);
    void *context;
    size_t first, end;
    pthread_t thread;
    bool has_thread;
};

static void *do_run(void *argument) {
    const struct run *run = argument;
    run->work(run->context, run->first, run->end);
    return NULL;
}

void split_among_cpus(size_t count, void (*work)(void *context, size_t first, size_t end),
                      void *context) {
    struct run runs[MOST_WORKERS];
    size_t used = count / LEAST_RUN < 2 ? 1 : MIN(worker_count(), count / LEAST_RUN);
    for (size_t i = 0; i < used; i++) {
        runs[i] = (struct run){work, context, count * i / used, count * (i + 1) / used, 0, false};
        runs[i].has_thread = i && pthread_create(&runs[i].thread, NULL, do_run, &runs[i]) == 0;
    }
    for (size_t i = 0; i < used; i++) {
        if (runs[i].has_thread)
            pthread_join(runs[i].thread, NULL);
        else
            do_run(&runs[i]);
    }
}
