#include "plan/shares.h"

#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

enum { LEAST_SHARE = 1 << 20 };

size_t usable_cpus(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? MIN((size_t)CPU_COUNT(&set), MOST_SHARES)
                                                       : MOST_SHARES;
}

struct shares shares_of(const struct code *code, void *context) {
    size_t bytes = 0, cpus = usable_cpus();
    VEC_EACH (chunk, code->chunks)
        bytes += chunk->span.size;
    struct shares shares = {.count = MIN(bytes / LEAST_SHARE + 1, cpus)};
    struct chunk *next = code->chunks.items;
    for (size_t i = 0, taken = 0; i < shares.count; i++) {
        struct share *share = &shares.items[i];
        *share = (struct share){.code = *code, .number = i, .first = next, .context = context};
        while (taken + share->bytes < bytes * (i + 1) / shares.count)
            share->bytes += next++->span.size;
        taken += share->bytes;
        share->end = next;
    }
    return shares;
}

static void *work_on(void *argument) {
    struct share *share = argument;
    share->work(share);
    return NULL;
}

void shares_run(struct shares *shares, void (*work)(struct share *)) {
    pthread_t threads[MOST_SHARES];
    bool started[MOST_SHARES] = {false};
    for (size_t i = 1; i < shares->count; i++) {
        shares->items[i].work = work;
        started[i] = pthread_create(&threads[i], NULL, work_on, &shares->items[i]) == 0;
    }
    for (size_t i = 0; i < shares->count; i++) {
        if (started[i])
            pthread_join(threads[i], NULL);
        else
            work(&shares->items[i]);
    }
}
