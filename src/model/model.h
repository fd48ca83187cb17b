// A profile in memory: what recorders fill, the file holds, and views read.
// Tables refer to each other by index, with NONE for nothing. A zeroed profile is empty.
// Strings belong to the profile (see profile_text) and are raw bytes; NULL means unknown.
#ifndef TARE_MODEL_MODEL_H
#define TARE_MODEL_MODEL_H

#include "base/map.h"
#include "base/vec.h"
#include "model/calls.h"
#include "model/heap.h"
#include "model/histogram.h"
#include "model/locks.h"
#include "model/meters.h"
#include "model/metrics.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_PROFILE "tare.data"

// What a node's `self` measures: elapsed time by samples or by the cycle counter, or sampled time
// on a CPU, with or without the kernel's part.
enum profile_clock { PROFILE_SAMPLE, PROFILE_TICKS, PROFILE_CPU, PROFILE_USER };

static inline bool clock_includes_waiting(enum profile_clock clock) {
    return clock == PROFILE_SAMPLE || clock == PROFILE_TICKS;
}

// What the kernel shows a thread doing.
enum os_state { OS_RUNNING, OS_RUNNABLE, OS_LOCK, OS_IO, OS_SLEEP, OS_OTHER, OS_STATES };

// Where samples come from: perf events, ptrace, or the position that the probes keep.
enum sample_source { SOURCE_EVENTS, SOURCE_PTRACE, SOURCE_PROBES, SAMPLE_SOURCES };

// As options and JSON write them. The clocks and the sources end with NULL.
extern const char *const sample_source_names[];
extern const char *const profile_clock_names[];
extern const char *const os_state_names[OS_STATES];
extern const char *const span_kind_names[SPAN_KINDS];

struct module {
    const char *path;
    const char *build_id; // hexadecimal
    uint32_t functions;   // how many were meant to be probed
    uint32_t probed;
    const char *name; // of the link by which it was asked for, such as libz.so.1; or NULL
};

enum function_flag {
    FUNCTION_INLINED = 1 << 0,   // also inlined somewhere, so `calls` covers only real calls
    FUNCTION_FRAMELESS = 1 << 1, // counted only: its time and its callees go to its caller
    FUNCTION_UNCOUNTED = 1 << 2, // it ran in a process with no probes, which `calls` leaves out
};

// Only functions that were reached or skipped are listed.
struct function {
    const char *symbol;  // mangled; NULL where there is none, which views show as module+0xOFFSET
    const char *file;    // source
    const char *skipped; // why it has no probe
    uint64_t address;    // as in the module's file
    uint32_t module, line, flags;
    const char *aliases; // the symbols of other functions folded into this code, joined by \n
};

struct process {
    const char *name;    // the program's file name
    const char *command; // its arguments, quoted as for a shell
    const char *host;
    uint32_t pid, parent_pid;
    uint64_t start_ns, end_ns;    // from the start of the recording
    const char *title;            // what it last set its command line to, if it did
    uint64_t peak_resident_bytes; // 0 where unknown
    bool is_exec; // it continues an earlier row's process, which ran this program by exec
};

struct thread {
    const char *type; // the kernel's name for it, unless it called tare_thread
    int64_t id;       // its tid, unless it called tare_thread
    uint32_t process, tid;
    uint32_t root;   // its tree
    uint32_t summed; // how many finished threads this row stands for, or 0 for an ordinary row
    uint64_t start_ns, end_ns;
    uint64_t os_ns[OS_STATES];
    uint64_t unobserved_ns; // part of its life that no node was charged with
};

enum node_flag {
    // Its function is already among its ancestors. Unless recursion is recorded in full, it is a
    // leaf, and its callees hang from its parent with this function as their `caller`.
    NODE_REENTRY = 1 << 0,
    // Reached by a jump. A chain of jumps lies flat under its first function.
    NODE_TAIL = 1 << 1,
    // Some calls from here found the tree full.
    NODE_CUT = 1 << 2,
    // A root's child with no function. Under it those calls are counted, one node for each function
    // and `caller`.
    NODE_TRUNCATED = 1 << 3,
    // Only samples found this path, so how often it was called is not known.
    NODE_UNCOUNTED = 1 << 4,
    // The outermost known frame of a stack that could not be unwound to its start. It hangs from
    // the root, or from the nearest caller that is known.
    NODE_CALLERS_UNKNOWN = 1 << 5,
};

// One function reached by one path, which readers add to any twin. A parent precedes its children,
// and siblings stand in the order of their first calls. A root has no parent and no function; its
// time is that outside every probed function. Times are in ticks (see ticks_per_second).
struct node {
    uint32_t parent, function;
    uint32_t caller; // the function that really called, where that is not the parent's
    uint32_t flags;
    uint64_t calls;    // may be 0: a frame inherited through fork, or open before recording began
    uint64_t self;     // as measured, `overhead` included
    uint64_t overhead; // the probes' part of `self`; an estimate, so it may exceed it
    uint64_t waiting;  // the part of `self` spent off a CPU
    uint64_t samples;  // how many found it on a CPU and outside a probe
};

static inline bool node_has_time(const struct node *node) {
    return node->self | node->overhead | node->waiting | node->samples;
}

// Part of a node's own figure for a metric from FIRST_SPARSE_METRIC on. Readers add up twins.
struct figure {
    uint32_t node, metric;
    uint64_t value;
};

// An instruction that a sample found, or a call that was open at the time.
struct location {
    const char *file;
    const char *inlined; // the inlined functions that hold it, outermost first, joined by \n
    uint64_t address;    // as in the module's file
    uint32_t function, line;
};

// The samples that found one node at one location. The location's function differs from the node's
// where a function has no node of its own, as inside the C runtime.
struct sample_row {
    uint32_t node, location;
    // An earlier row, or NONE: the nearest open call above that lies in an inlined function. Such a
    // row has the calling node and the call's location, and may have no samples itself.
    uint32_t caller;
    uint64_t samples, cpu_ns, waiting_ns;
};

// A node's own time within part of the recording, without the probes' cost. Slices may differ in
// length, and a range that ends inside one takes its part in proportion.
struct time_slice {
    uint32_t node;
    uint64_t start_ns, end_ns;
    uint64_t samples, cpu_ns, waiting_ns;
};

// What a node's waiting was for.
struct wait {
    uint32_t node, state;
    uint64_t ns;
};

// Every call of a function chosen with --time.
struct latency {
    uint32_t function;
    struct histogram ns;
};

struct slow_call {
    uint32_t node, thread;
    uint64_t start_ns, ns;
    uint32_t detail; // in calls.details, plus one; or 0
    bool unfinished; // `ns` is how long it had taken when its thread, or the recording, ended
};

// A step of start-up: "loading", "constructors", "dlopen", "main" or "daemon".
struct boot_phase {
    const char *phase;
    uint32_t module;
    uint64_t start_ns, ns;
};

// The samples that fell on one source line, over the whole run. Where there are `sample_rows`,
// readers derive these from them.
struct line_sample {
    const char *file;
    const char *inlined; // the inlined functions that hold the line, outermost first, joined by \n
    uint32_t function, line;
    uint64_t samples, ns;
};

// One of the profiles that a merged one is the sum of.
struct source {
    const char *name, *host;
    uint64_t wall_ns, cpu_ns, calls;
};

// A function's self time over those sources that gave it any.
struct spread {
    uint32_t function, sources, most_source;
    uint64_t sum_ns, least_ns, most_ns;
};

enum gap_kind {
    GAP_CALLS = 1 << 0,
    GAP_HEAP = 1 << 1,
    GAP_LOCKS = 1 << 2,
    GAP_ALL = GAP_CALLS | GAP_HEAP | GAP_LOCKS,
};

// Something that the counts leave out, so that their totals cannot be compared.
struct gap {
    const char *program; // NULL where it may concern any
    const char *cause;   // a clause, such as "app has no probes"
    uint32_t kinds;
};

// A table that refers to nodes must also be listed in condense.c.
struct profile {
    const char *command;
    const char *live; // while recording goes on: the socket that serves snapshots
    enum profile_clock clock;
    bool complete;  // false for a snapshot, or where the recorder did not see the end
    bool uncounted; // from instruction samples alone: `calls` means nothing
    uint64_t ticks_per_second;
    uint64_t started_unix_ns, wall_ns;
    uint64_t samples;
    uint64_t lost_events;
    uint32_t sample_sources; // a bit for each sample_source that was used
    uint32_t
        recorded_metrics; // a bit for each sparse metric that was recorded, even if it is all 0

    VEC(const char *) notes; // one sentence for each thing skipped, lost or estimated
    VEC(struct gap) gaps;
    VEC(struct module) modules;
    VEC(struct function) functions;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct node) nodes;
    VEC(struct figure) figures;
    VEC(struct location) locations;
    VEC(struct sample_row) sample_rows;
    VEC(struct time_slice) slices;
    VEC(struct wait) waits;
    VEC(struct latency) latencies;
    VEC(struct slow_call) slowest;
    VEC(struct boot_phase) boot;
    VEC(struct line_sample) lines;
    VEC(struct source) sources;
    VEC(struct spread) spreads;
    struct meters meters;
    struct calls calls;
    struct heap heap;
    struct locks locks;

    VEC(char *) texts;
    struct map text_index;
};

// The profile's own copy of a string. Equal strings share one copy, and NULL stays NULL.
const char *profile_text(struct profile *profile, const char *text);

// Adds a note, unless it is there already.
__attribute__((format(printf, 2, 3))) void profile_note(struct profile *profile, const char *format,
                                                        ...);

// Adds a gap, unless the program has one of these kinds already.
__attribute__((format(printf, 4, 5))) void profile_add_gap(struct profile *profile,
                                                           const char *program, uint32_t kinds,
                                                           const char *format, ...);

// The first gap that this metric suffers from, or NULL.
const struct gap *profile_gap(const struct profile *profile, enum metric metric);

// Adds to a node's figure for a sparse metric, and marks that metric as recorded.
void profile_add_figure(struct profile *profile, uint32_t node, enum metric metric, uint64_t value);

// Whether the samples came from threads' real registers and stacks, and from nothing else.
static inline bool has_real_stacks(const struct profile *profile) {
    return profile->sample_sources && !(profile->sample_sources & 1u << SOURCE_PROBES);
}

bool profile_has_metric(const struct profile *profile, enum metric metric);

void profile_free(struct profile *profile);

#endif
