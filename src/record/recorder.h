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
    size_t segment_size; // 0 where that file holds the arena itself; see arena_memory.h
    int runtime_file;    // where programs preload the runtime through /proc, or -1
    int command_socket;  // to the command that started it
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
    struct trees *trees;
    struct boot *boot;
    struct sampler *sampler;
    struct intercepts *intercepts;
    struct thread_rows *rows;  // of harvest/harvest.c
    struct importer *importer; // of harvest/tree_import.c
    struct tracker *tracker;
    struct unprobed *unprobed;
    struct saving *saving;
};

void recorder_lock(struct recorder *recorder);
void recorder_unlock(struct recorder *recorder);
void recorder_wake(const struct recorder *recorder);

// Starts a thread of the recorder.
void start_thread(void *(*body)(void *), void *argument);

static inline uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

#endif
