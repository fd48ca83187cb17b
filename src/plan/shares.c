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
        *share = (struct share){.number = i, .first = next, .context = context};
        while (taken + share->bytes < bytes * (i + 1) / shares.count)
            share->bytes += next++->span.size;
        taken += share->bytes;
        share->end = next;
    }
    return shares;
}

void shares_run(struct shares *shares, void *(*work)(void *share)) {
    pthread_t threads[MOST_SHARES];
    size_t started = 1;
    while (started < shares->count &&
           pthread_create(&threads[started], NULL, work, &shares->items[started]) == 0)
        started++;
    for (size_t i = 0; i < shares->count; i++) {
        if (i && i < started)
            pthread_join(threads[i], NULL);
        else
            work(&shares->items[i]);
    }
}
