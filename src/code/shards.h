// Divides a pass among several CPUs, where there is much code.
#ifndef TARE_CODE_SHARDS_H
#define TARE_CODE_SHARDS_H

#include "base/cpus.h"
#include "code/code.h"

// A run of chunks.
struct shard {
    _Alignas(64) struct code code; // a copy, so that each thread can add to lists of its own
    size_t number, bytes;
    struct chunk *first, *end;
    void *context;
    void (*work)(struct shard *);
};

struct shards {
    size_t count;
    struct shard items[MOST_WORKERS];
};

struct shards shards_of(const struct code *code, void *context);

// Gives each shard to `work`, all at once, and waits for them.
void shards_run(struct shards *shards, void (*work)(struct shard *));

#endif
