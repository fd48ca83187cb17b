// The inside of a meter arena. Offset 0 stands for nothing. A word that can change after it is
// published is reached through LOAD and STORE, and has one writer unless it says otherwise.
//
// Times are ticks of the recorded clock, which stands still while recording is stopped. So nobody
// has to visit other threads to stop or start them. Nor to clear them: a clear only notes its time,
// each thread zeroes its own figures when it next records, and until then readers ignore those.
#ifndef TARE_METERS_LAYOUT_H
#define TARE_METERS_LAYOUT_H

#include "base/atomics.h"
#include "base/ticks.h"
#include "meters/arena.h"
#include "model/histogram.h"
#include "model/meters.h"

#include <stdbool.h>

#define SWAP_IF(word, expected, value)                                                             \
    __atomic_compare_exchange_n(&(word), (expected), (value), false, __ATOMIC_ACQ_REL,             \
                                __ATOMIC_ACQUIRE)

// Each library writes this into its arena. Programs carry old copies of libtare.a, so the
// layout of this version must stay readable.
#define METER_LAYOUT_VERSION 1

enum {
    METER_DEPTH = 256,      // of scopes, and of pushed states
    METER_NAME_SIZE = 1024, // with the terminator
    METER_NAMES_SIZE = 8 << 20,
    METER_LISTED_RUNS = 10000,
    METER_RUN_SLOTS = 16384, // also holds the phases that were open across a clear
    METER_RING_SIZE = 16384, // of a thread's timeline, at most
    METER_PAUSE_LOG = 1 << 20,
    METER_WINDOWS = 16,
    METER_PAGE_SIZE = 1 << HISTOGRAM_PRECISION, // buckets, allocated together
    METER_PAGES = HISTOGRAM_BUCKETS / METER_PAGE_SIZE,
};

// What can be cleared apart, in the order of tare.h's bits.
enum meter_group {
    GROUP_SCOPES,
    GROUP_PAUSES,
    GROUP_STATES,
    GROUP_COUNTERS,
    GROUP_GAUGES,
    GROUP_HISTOGRAMS,
    GROUP_TIMELINE,
    METER_GROUPS
};

// A cell's kind is one of these or an enum span_kind.
enum { CELL_COUNTER = SPAN_KINDS, CELL_GAUGE, CELL_HISTOGRAM, CELL_KINDS };

enum meter_fault {
    FAULT_FULL,
    FAULT_TOO_DEEP,
    FAULT_UNBALANCED_POP,
    FAULT_ENDED_BY_OUTER,
    FAULT_WRONG_THREAD,
    FAULT_INTERRUPTED,
    METER_FAULTS
};

struct cpu_time {
    uint64_t user_ns, system_ns;
};

// A name's id is its offset in `names`, a multiple of 8.
struct meter_name {
    int64_t level; // of the gauge with this name; any thread writes it
    char text[];
};

// One block's figures for one name. Cleared, everything from `count` on is zero.
struct meter_cell {
    uint64_t key;     // see cell_key
    uint32_t earlier; // the block's previous cell
    uint32_t pages;   // METER_PAGES offsets of buckets: a histogram's values, a pause's nanoseconds
    uint64_t count, total;
    uint64_t most; // for a gauge, see flip_sign
    union {
        uint64_t not_least; // complemented
        uint64_t entries;   // of a state, whose `count` also covers returns to it
    };
    struct cpu_time cpu;
};

// `owner` is a scope's parent cell or a state's thread.
static inline uint64_t cell_key(uint32_t kind, uint32_t name, uint32_t owner) {
    return (uint64_t)owner << 32 | name | kind;
}

static inline uint32_t cell_kind(uint64_t key) {
    return key & 7;
}

static inline uint32_t cell_name(uint64_t key) {
    return (uint32_t)key & ~7U;
}

static inline uint32_t cell_owner(uint64_t key) {
    return (uint32_t)(key >> 32);
}

static inline enum meter_group group_of(uint32_t kind) {
    static const enum meter_group groups[CELL_KINDS] = {
        [SPAN_SCOPE] = GROUP_SCOPES,         [SPAN_PHASE] = GROUP_SCOPES,
        [SPAN_PAUSE] = GROUP_PAUSES,         [SPAN_STATE] = GROUP_STATES,
        [CELL_COUNTER] = GROUP_COUNTERS,     [CELL_GAUGE] = GROUP_GAUGES,
        [CELL_HISTOGRAM] = GROUP_HISTOGRAMS,
    };
    return groups[kind];
}

// An open scope, phase or pause.
struct meter_frame {
    uint64_t token; // what tare_end is given
    uint64_t start;
    uint32_t cell;
    // The rest is for phases.
    uint32_t run, parent_run;
    uint32_t listed;
    struct cpu_time cpu;
};

// A phase that has ended. Runs are numbered from 1 as they begin.
struct meter_run {
    uint32_t run, parent_run;
    uint64_t cell;
    uint64_t start, ticks;
    struct cpu_time cpu;
};

struct meter_span {
    uint64_t start, ticks;
    uint32_t cell, thread;
};

struct meter_thread {
    uint32_t earlier; // the previous thread
    uint32_t tid;     // 0 for one that stands for all those over the limit
    uint64_t type;    // a name, if it called tare_thread
    int64_t id;
    uint64_t start, end;
    uint64_t kernel_name[2];
};

// What one thread at a time writes to. When it ends, another may take over and add to the figures.
struct meter_block {
    uint32_t earlier; // the previous block
    uint32_t latest_cell;
    uint32_t thread;
    uint32_t ring, ring_size; // of spans; a power of two
    uint32_t depth;
    uint64_t spans;
    uint64_t state; // a cell
    uint64_t state_start;
    uint64_t cleared_at[METER_GROUPS];
    // Frames follow: one that is never used, then the `depth` open ones.
};

// A stretch in which at least one thread was pausing.
struct pause_mark {
    uint64_t end;
    uint64_t paused; // in this stretch and all before it
};

struct pause_window {
    uint64_t behind; // how many marks ended before the latest window began
    uint64_t worst_ns, worst_end;
    uint64_t overrun; // it once spanned more marks than the log holds
};

// The thread that takes the number of open pauses from 0 to 1 moves the previous stretch into the
// log. Nobody else can do so before its own pause ends, so it needs no lock.
struct meter_pauses {
    uint64_t turn; // open pauses in the low half, and changes in the high; any thread writes it
    uint64_t start, end; // of the latest stretch
    uint64_t cleared_at;
    uint64_t log, marks; // mark N, counted from 1, is at N % METER_PAUSE_LOG
    struct pause_window windows[METER_WINDOWS];
};

struct meter_clear {
    uint64_t at;
    struct cpu_time cpu;
};

// Any thread, and the recorder, may write the words up to `faults`.
struct meter_header {
    // Bit 0 says that recording is stopped. The others hold the recorded clock if so, and
    // otherwise how far it lags behind the cycle counter. A clear adds one tick, so that a thread
    // which finds the switch unchanged knows that nothing at all has happened.
    uint64_t switch_word;
    uint64_t lag_at_stop;
    struct cpu_time cpu_at_stop, cpu_while_stopped;
    struct meter_clear cleared[METER_GROUPS];
    struct cpu_time latest_cpu; // for the phases that are open when the process dies
    uint32_t runs_begun, runs_cleared;
    uint64_t runs_ended;
    uint64_t used; // of the heap
    uint32_t latest_block, latest_thread;
    uint64_t threads, scopes; // how many have asked for a record
    uint64_t faults[METER_FAULTS];

    uint64_t pid, opened_at;
    uint64_t exited;     // in good order, so `latest_cpu` is final
    uint64_t clock_cost; // ticks between two readings with nothing between them
    struct meter_pauses pauses;
};

struct meter_arena {
    uint64_t version; // 0 until the library has opened it
    struct meter_header header;
    struct meter_run runs[METER_RUN_SLOTS];
    char names[METER_NAMES_SIZE];
    _Alignas(64) char heap[];
};

static inline uint64_t elapsed(uint64_t from, uint64_t to) {
    return to > from ? to - from : 0;
}

static inline uint64_t larger(uint64_t first, uint64_t second) {
    return first > second ? first : second;
}

static inline uint64_t smaller(uint64_t first, uint64_t second) {
    return first < second ? first : second;
}

// Orders levels as unsigned numbers, and back.
static inline uint64_t flip_sign(uint64_t level) {
    return level ^ (uint64_t)1 << 63;
}

static inline bool switch_is_on(uint64_t switch_word) {
    return !(switch_word & 1);
}

static inline uint64_t recorded_clock(uint64_t switch_word, uint64_t ticks) {
    return switch_is_on(switch_word) ? ticks - (switch_word >> 1) : switch_word >> 1;
}

static inline struct cpu_time cpu_load(const struct cpu_time *cpu) {
    return (struct cpu_time){LOAD(cpu->user_ns), LOAD(cpu->system_ns)};
}

static inline void cpu_store(struct cpu_time *cpu, struct cpu_time value) {
    STORE(cpu->user_ns, value.user_ns);
    STORE(cpu->system_ns, value.system_ns);
}

static inline struct cpu_time cpu_elapsed(struct cpu_time from, struct cpu_time to) {
    return (struct cpu_time){elapsed(from.user_ns, to.user_ns),
                             elapsed(from.system_ns, to.system_ns)};
}

// Leaves out what an open frame spent before its group was cleared.
static inline void frame_clip(struct meter_frame *frame, const struct meter_clear *clear) {
    uint64_t at = LOAD(clear->at);
    if (frame->start < at) {
        STORE(frame->start, at);
        cpu_store(&frame->cpu, cpu_load(&clear->cpu));
    }
}

// The CPU time that the process has used while recording, as far as it can still be known.
struct cpu_time meter_cpu(const struct meter_header *header);

// `groups` has a bit for each enum meter_group.
void meter_clear(struct meter_header *header, unsigned groups);

#endif
