// The memory that the recorder shares with every profiled process. It is sparse, valid at every
// instant, and outlives the program. The program can scribble on it, so the recorder checks all
// that it reads here and keeps its own copy of the settings.
#ifndef TARE_PROTOCOL_ARENA_H
#define TARE_PROTOCOL_ARENA_H

#include "model/histogram.h"
#include "protocol/probe.h"
#include "protocol/requests.h"
#include "protocol/settings.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Holds the arena's path; the runtime removes it before the program can see it.
#define ARENA_VARIABLE "TARE_ARENA"

// Limits on what is alive at one time. Entry 0 of each table is never used, so 0 means none.
enum {
    ARENA_PROCESSES = 1 << 13,
    ARENA_THREADS = 1 << 14,
    ARENA_FUNCTIONS = 1 << 22,             // over the whole recording
    ARENA_NO_CALLER = ARENA_FUNCTIONS - 1, // no function has this number
    ARENA_MOST_NODES = 1 << 25,
    ARENA_SPARE_NODES = 1 << 20, // for roots, part-filled chunks and calls past the budget
    CHUNK_NODES = 32,
    ARENA_CHUNKS = (ARENA_MOST_NODES + ARENA_SPARE_NODES) / CHUNK_NODES,
    ARENA_TIMED = 1 << 12,
    ARENA_STEPS = 1 << 14,
    ARENA_ALIGNMENT = 1 << 12,
    SLOWEST_CALLS = 16, // for each thread
};

enum arena_node_flag {
    ARENA_PARENT = (1 << 26) - 1,
    ARENA_REENTRY = 1 << 26,
    ARENA_TAIL = 1 << 27,
    // Not a call: it groups its parent's children whose real caller is its `function`.
    ARENA_VIA = 1 << 28,
    ARENA_TRUNCATED = 1 << 29, // the node that counts calls past the budget, and all under it
    ARENA_CUT = 1 << 30,
};

// Some of its children are not in its row.
#define ARENA_UNINDEXED (1U << 31)

struct arena_node {
    uint32_t function;
    uint32_t parent;        // with the flags above
    uint32_t row, tail_row; // where its calls, and its tail calls, are counted; see protocol/rows.h
    uint64_t calls;         // less those that its entry holds
    uint64_t ticks;
    uint32_t entry;               // in its tree's table, or 0
    uint32_t last_child, sibling; // newest first
    uint32_t depth : 31, only_jumps : 1;
};

struct timed_call {
    uint32_t node;
    uint64_t start, ticks;
};

enum thread_stage { THREAD_CLAIMED, THREAD_RUNNING, THREAD_FINISHED, THREAD_SPARE, THREAD_STAGES };

// A spare thread has been harvested; its process gives its tree to the next thread that starts.
static inline uint32_t thread_owner(uint32_t process, enum thread_stage stage) {
    return process * THREAD_STAGES + stage;
}

struct arena_thread {
    _Alignas(128) uint64_t last_ticks; // how far time has been charged
    uint64_t clock_reads;              // by stubs
    uint64_t no_counter;               // it may not read the cycle counter
    uint64_t inside;                   // enum inside
    uint64_t current;                  // under `positions`, a reference to the node that is running
    uint64_t start_ticks, end_ticks;   // 0 where it could not
    uint64_t end_cpu_ns;               // its own clock at its end, or 0
    uint64_t runtime_ticks;            // spent in the runtime, and charged to no node
    uint64_t planning_ticks;           // the part of that spent waiting for plans

    uint32_t tid;
    uint32_t root, truncated;
    uint32_t next_node, entries;
    struct timed_call slowest[SLOWEST_CALLS];
};

enum process_trouble {
    TROUBLE_SHARED_STORAGE = 1 << 0, // a task runs beside a thread, on that thread's storage
    TROUBLE_GUESSED_CALLER = 1 << 1, // a call came through code with no unwind table
    TROUBLE_NO_ACCESS = 1 << 2,      // it ran a program from where the recording is out of reach
    TROUBLE_NO_METERS = 1 << 3,      // it asked for meters from there
    TROUBLE_NO_COUNTER = 1 << 4,
    TROUBLE_NO_ROOM = 1 << 5, // for a thread, under a limit on address space
};

struct arena_process {
    _Alignas(64) uint32_t pid; // 0 until it is ready to be looked at
    uint32_t forked_from;      // a pid, or 0 after exec
    uint32_t image;            // the recorder's number for the program that it runs
    uint32_t in_exec;
    uint32_t nodes; // its share of `nodes_used`
    uint32_t troubles;
    uint64_t address; // where it has mapped the arena
    uint64_t start_ticks, exit_ticks;
};

struct arena_latency {
    uint64_t sum, inverted_min, max; // in nanoseconds
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

// One run of a constructor or of dlopen.
struct boot_step {
    uint32_t function, image, tid;
    uint64_t start, end;
    uint64_t cost_before, cost_after; // see thread_cost
};

// A table of owners, and where to start looking for a free entry.
struct pool {
    uint32_t hint, used;
};

struct arena {
    struct arena_settings settings;
    uint32_t recorder; // a robust futex: the kernel marks it when the recorder dies
    uint32_t doorbell;
    uint32_t changes; // counts processes and threads that began or ended
    uint32_t nodes_used;
    uint32_t step_count;
    uint32_t stopped;     // timed calls are not kept
    uint32_t childless;   // new processes and programs run without probes
    uint32_t withdrawing; // a futex: start-up has ended, and the probes are not yet out
    uint64_t lost_events;
    uint64_t launch_ticks; // just before the first exec

    struct request_slot request_slots[ARENA_REQUESTS];
    struct known_programs known_programs;
    struct block_log block_log;
    struct pool process_pool, thread_pool, chunk_pool;
    uint32_t process_owners[ARENA_PROCESSES];
    uint32_t thread_owners[ARENA_THREADS];
    uint32_t chunk_owners[ARENA_CHUNKS];

    char request_data[ARENA_REQUESTS][REQUEST_SIZE];
    struct arena_process processes[ARENA_PROCESSES];
    struct arena_thread threads[ARENA_THREADS];
    struct arena_node nodes[];
};

// Follows the nodes, where any function is timed.
struct arena_timing {
    uint32_t latency_owners[ARENA_TIMED]; // functions
    struct arena_latency latencies[ARENA_TIMED];
    struct boot_step steps[ARENA_STEPS];
};

static inline char *request_data(struct arena *arena, const struct request_slot *box) {
    return arena->request_data[box - arena->request_slots];
}

// The ticks that profiling has cost a thread so far.
static inline uint64_t thread_cost(const struct arena_thread *thread,
                                   const struct arena_settings *settings) {
    return thread->runtime_ticks + thread->clock_reads * settings->read_cost / 256;
}

static inline uint32_t arena_node_count(const struct arena_settings *settings) {
    return (settings->max_nodes + ARENA_SPARE_NODES) / CHUNK_NODES * CHUNK_NODES;
}

static inline struct arena_timing *arena_timing(struct arena *arena,
                                                const struct arena_settings *settings) {
    return (struct arena_timing *)&arena->nodes[arena_node_count(settings)];
}

static inline size_t arena_core_size(const struct arena_settings *settings) {
    size_t size = sizeof(struct arena) + arena_node_count(settings) * sizeof(struct arena_node) +
                  (settings->timed ? sizeof(struct arena_timing) : 0);
    return (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

// Zeroed room after all the rest, for the tables of options that most recordings lack.
static inline void *arena_extension(struct arena *arena, const struct arena_settings *settings) {
    return (char *)arena + arena_core_size(settings);
}

static inline size_t arena_size(const struct arena_settings *settings) {
    return arena_core_size(settings) +
           (settings->extension_size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

_Static_assert(offsetof(struct arena_thread, clock_reads) == THREAD_CLOCK_READS &&
                   offsetof(struct arena_thread, no_counter) == THREAD_NO_COUNTER &&
                   offsetof(struct arena_thread, inside) == THREAD_INSIDE &&
                   offsetof(struct arena_thread, current) == THREAD_CURRENT,
               "stubs use threads");
_Static_assert(offsetof(struct arena_node, ticks) == NODE_TICKS &&
                   offsetof(struct arena_node, tail_row) == NODE_TAIL_ROW,
               "stubs use nodes");

#endif
