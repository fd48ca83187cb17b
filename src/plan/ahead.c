// Nobody waits for these threads: a plan that is wanted before it is there is simply made twice.
#include "plan/ahead.h"

#include "plan/cache.h"
#include "plan/shares.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static errands_t queue;
static _Atomic size_t taken, workers;

static void *run_errands(void *unused) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MAX);
    for (size_t number; (number = taken++) < queue.count;) {
        const struct errand *errand = &queue.items[number];
        cache_fill(errand->file, errand->path, &errand->options);
        close(errand->file);
        free(errand->path);
    }
    workers--;
    return unused;
}

bool ahead_is_idle(void) {
    return usable_cpus() > 1 && !workers && taken >= queue.count;
}

void ahead_start(errands_t errands) {
    VEC_FREE(queue);
    queue = errands;
    taken = 0;
    for (size_t i = 1; i < usable_cpus() && i <= errands.count; i++) {
        pthread_t thread;
        workers++;
        if (pthread_create(&thread, NULL, run_errands, NULL) == 0)
            pthread_detach(thread);
        else
            workers--;
    }
}
