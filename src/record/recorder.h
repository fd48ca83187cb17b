// The recorder: a process of its own, which plans for the profiled ones, samples them, and writes
// the file. It outlives the command that started it if they do.
//
// Its threads are the main one, one that answers requests, and the samplers. Those that sample the
// probes' positions hold `lock` for reading, and change only their own threads; everybody else
// holds it for writing.
#ifndef TARE_RECORD_RECORDER_H
#define TARE_RECORD_RECORDER_H

#include "base/arithmetic.h"
#include "base/atomics.h"
#include "base/error.h"
#include "record/clock.h"
#include "record/options.h"
#include "record/planned.h"
#include "record/stopwatch.h"
#include "record/watched.h"

#include <pthread.h>

struct recorder {
    // Settled before the program runs.
    struct record_options options;
    struct arena_settings settings;
    struct arena *arena;
    int arena_file;
    int runtime_file;   // where programs preload the runtime through /proc, or -1
    int command_socket; // to the command that started it
    int wake_main;
    uint32_t root_pid;
    bool samples_root; // the first program has no probes, and is sampled

    // What all parts share.
    pthread_rwlock_t lock;
    struct profile profile; // what has ended
    struct clock clock;
    struct stopwatch recorded;
    bool on, finished;

    // Each part's own state, which no other part can see.
    struct watched *watched;
    struct catalogue *catalogue;
    struct marks *marks; // of harvest/trees.c
    struct boot *boot;
    struct sampler *sampler;
    struct intercepts *intercepts;
    struct thread_rows *rows; // of harvest/harvest.c
    struct tracker *tracker;
    struct unprobed *unprobed;
    struct saving *saving;

    // Views of `watched`, for callers that do not use its accessors yet.
    VEC(struct program) programs;
    VEC(struct watched_thread *) threads;
};

struct recorder *recorder_create(const struct record_options *options, const char *command,
                                 struct error *error);
void recorder_destroy(struct recorder *recorder);
bool recorder_use_arena(struct recorder *recorder, int file, struct error *error);
uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address);

void recorder_lock(struct recorder *recorder);
void recorder_unlock(struct recorder *recorder);
void recorder_wake(const struct recorder *recorder);

// Starts a thread of the recorder.
void start_thread(void *(*body)(void *), void *argument);

static inline uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

#endif
