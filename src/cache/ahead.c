// Nobody waits for these threads: a plan that is wanted before it is there is simply made twice.
#include "cache/ahead.h"

#include "cache/cache.h"
#include "code/shards.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static jobs_t queue;
static _Atomic size_t taken, workers;

static void *run_jobs(void *unused) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MAX);
    for (size_t number; (number = taken++) < queue.count;) {
        const struct job *job = &queue.items[number];
        cache_fill(job->file, job->path, &job->options);
        close(job->file);
        free(job->path);
    }
    workers--;
    return unused;
}

bool ahead_is_idle(void) {
    return usable_cpus() > 1 && !workers && taken >= queue.count;
}

void ahead_start(jobs_t jobs) {
    VEC_FREE(queue);
    queue = jobs;
    taken = 0;
    for (size_t i = 1; i < usable_cpus() && i <= jobs.count; i++) {
        pthread_t thread;
        workers++;
        if (pthread_create(&thread, NULL, run_jobs, NULL) == 0)
            pthread_detach(thread);
        else
            workers--;
    }
}
