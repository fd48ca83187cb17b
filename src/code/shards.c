#include "code/shards.h"

#include <pthread.h>
#include <sys/param.h>

enum { LEAST_SHARD = 1 << 20 };

struct shards shards_of(const struct code *code, void *context) {
    size_t bytes = 0, cpus = worker_count();
    VEC_EACH (chunk, code->chunks)
        bytes += chunk->span.size;
    struct shards shards = {.count = MIN(bytes / LEAST_SHARD + 1, cpus)};
    struct chunk *next = code->chunks.items;
    for (size_t i = 0, taken = 0; i < shards.count; i++) {
        struct shard *shard = &shards.items[i];
        *shard = (struct shard){.code = *code, .number = i, .first = next, .context = context};
        while (taken + shard->bytes < bytes * (i + 1) / shards.count)
            shard->bytes += next++->span.size;
        taken += shard->bytes;
        shard->end = next;
    }
    return shards;
}

static void *work_on(void *argument) {
    struct shard *shard = argument;
    shard->work(shard);
    return NULL;
}

void shards_run(struct shards *shards, void (*work)(struct shard *)) {
    pthread_t threads[MOST_WORKERS];
    bool started[MOST_WORKERS] = {false};
    for (size_t i = 1; i < shards->count; i++) {
        shards->items[i].work = work;
        started[i] = pthread_create(&threads[i], NULL, work_on, &shards->items[i]) == 0;
    }
    for (size_t i = 0; i < shards->count; i++) {
        if (started[i])
            pthread_join(threads[i], NULL);
        else
            work(&shards->items[i]);
    }
}
