// Meters for C and C++: scopes, phases, pauses, counters, gauges, histograms and thread states.
//
// Link with -ltare. A program records under `tare run`, when TARE_OUTPUT or TARE_STATS names a
// file, or after tare_start(). Otherwise a macro costs one branch and evaluates no argument.
//
// A macro's name may be any string, and is copied. A literal is looked up once, and any other
// string on each use; tare_name and the functions avoid that.
//
// -DTARE_DISABLE compiles everything away, and nothing then needs linking. One group goes with
// TARE_DISABLE_SCOPES, _PAUSES, _STATES, _COUNTERS, _GAUGES or _HISTOGRAMS.
//
// Identifiers that end in an underscore are not for programs to use.
#ifndef TARE_H
#define TARE_H

#include <stdint.h>
#include <stdio.h>

// Times the rest of the block. Scopes nest.
#define TARE_SCOPE(name) TARE_BLOCK_(SCOPES, TARE_UNIQUE_, tare_scope(TARE_ID_(name)))

// A scope with the whole process's user and system time, each run of which is listed.
#define TARE_PHASE(name) TARE_PHASE_AS(TARE_UNIQUE_, name, 0)

// A phase that declares a tare_span, for tare_end to stop early or for another phase to name as
// its parent. `parent` may belong to any thread; 0 means the phase around this one.
#define TARE_PHASE_AS(variable, name, parent)                                                      \
    TARE_BLOCK_(SCOPES, variable, tare_phase(TARE_ID_(name), parent))

// A scope that also counts against mutator utilisation.
#define TARE_PAUSE(name) TARE_BLOCK_(PAUSES, TARE_UNIQUE_, tare_pause(TARE_ID_(name)))

// Adds to a counter, or takes from it.
#define TARE_COUNT(name, amount)                                                                   \
    TARE_WHEN_(COUNTERS, TARE_ON_, tare_count(TARE_ID_(name), TARE_CAST_(int64_t, amount)))

// Sets a level and keeps its high-water mark.
#define TARE_GAUGE(name, level)                                                                    \
    TARE_WHEN_(GAUGES, TARE_ON_, tare_gauge(TARE_ID_(name), TARE_CAST_(int64_t, level)))

// Adds a value to a histogram.
#define TARE_RECORD(name, value)                                                                   \
    TARE_WHEN_(HISTOGRAMS, TARE_ON_, tare_record(TARE_ID_(name), TARE_CAST_(uint64_t, value)))

// Switches this thread's state. NULL is no state, so pushing it leaves a region out.
#define TARE_STATE(name) TARE_WHEN_(STATES, TARE_STATES_ON_, tare_state(TARE_STATE_ID_(name)))
#define TARE_STATE_PUSH(name)                                                                      \
    TARE_WHEN_(STATES, TARE_STATES_ON_, tare_state_push(TARE_STATE_ID_(name)))
#define TARE_STATE_POP() TARE_WHEN_(STATES, TARE_STATES_ON_, tare_state_pop())

typedef uint32_t tare_id;   // a name; 0 is none
typedef uint64_t tare_span; // an open scope, phase or pause; 0 is none
typedef struct tare_figures tare_figures;

enum {
    TARE_SCOPES = 1 << 0, // and phases
    TARE_PAUSES = 1 << 1,
    TARE_STATES = 1 << 2,
    TARE_COUNTERS = 1 << 3,
    TARE_GAUGES = 1 << 4,
    TARE_HISTOGRAMS = 1 << 5,
    TARE_ALL = 0xffff,

    // For tare_print.
    TARE_SYSTEM_SHARES = 1 << 16, // states as shares of all threads' time, not of the thread's
    TARE_JSON = 1 << 17           // one line, as for TARE_STATS
};

// Those of scopes also serve phases and pauses, and are summed over paths. Those of states are
// summed over threads.
enum tare_figure {
    TARE_COUNTER_VALUE,
    TARE_GAUGE_LAST,
    TARE_GAUGE_MAX,
    TARE_HISTOGRAM_COUNT,
    TARE_HISTOGRAM_SUM,
    TARE_SCOPE_CALLS,
    TARE_SCOPE_NS,
    TARE_SCOPE_MAX_NS,
    TARE_PHASE_USER_NS,
    TARE_PHASE_SYSTEM_NS,
    TARE_STATE_ENTRIES,
    TARE_STATE_NS
};

#define TARE_INLINE_ static __inline__ __attribute__((always_inline, unused))

// Each function is declared with the body that it has when its group is compiled away.
#ifdef __cplusplus
#define TARE_KEPT_(declaration, ...) extern "C" __attribute__((visibility("default"))) declaration;
#else
#define TARE_KEPT_(declaration, ...) __attribute__((visibility("default"))) declaration;
#endif
#define TARE_GONE_(declaration, ...) TARE_INLINE_ declaration __VA_ARGS__

#ifdef TARE_DISABLE
#define TARE_ANY_(kept, gone) gone
#else
#define TARE_ANY_(kept, gone) kept
#endif
#ifdef TARE_DISABLE_SCOPES
#define TARE_SCOPES_(kept, gone) gone
#else
#define TARE_SCOPES_ TARE_ANY_
#endif
#ifdef TARE_DISABLE_PAUSES
#define TARE_PAUSES_(kept, gone) gone
#else
#define TARE_PAUSES_ TARE_ANY_
#endif
#ifdef TARE_DISABLE_STATES
#define TARE_STATES_(kept, gone) gone
#else
#define TARE_STATES_ TARE_ANY_
#endif
#ifdef TARE_DISABLE_COUNTERS
#define TARE_COUNTERS_(kept, gone) gone
#else
#define TARE_COUNTERS_ TARE_ANY_
#endif
#ifdef TARE_DISABLE_GAUGES
#define TARE_GAUGES_(kept, gone) gone
#else
#define TARE_GAUGES_ TARE_ANY_
#endif
#ifdef TARE_DISABLE_HISTOGRAMS
#define TARE_HISTOGRAMS_(kept, gone) gone
#else
#define TARE_HISTOGRAMS_ TARE_ANY_
#endif
#define TARE_API_(group) TARE_##group##_(TARE_KEPT_, TARE_GONE_)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
// clang-format off

// The same text always gives the same id, which stays valid across fork.
TARE_API_(ANY)(tare_id tare_name(const char *text), { return 0; })

// These begin what tare_end ends, on the same thread. Ending a span ends those inside it, and
// ending one again does nothing.
TARE_API_(SCOPES)(tare_span tare_scope(tare_id name), { return 0; })
TARE_API_(SCOPES)(tare_span tare_phase(tare_id name, tare_span parent), { return 0; })
TARE_API_(PAUSES)(tare_span tare_pause(tare_id name), { return 0; })
TARE_API_(ANY)(void tare_end(tare_span span), {})

TARE_API_(COUNTERS)(void tare_count(tare_id name, int64_t amount), {})
TARE_API_(GAUGES)(void tare_gauge(tare_id name, int64_t level), {})
TARE_API_(HISTOGRAMS)(void tare_record(tare_id name, uint64_t value), {})
TARE_API_(STATES)(void tare_state(tare_id name), {})
TARE_API_(STATES)(void tare_state_push(tare_id name), {})
TARE_API_(STATES)(void tare_state_pop(void), {})

// Names this thread's type and number.
TARE_API_(ANY)(void tare_thread(const char *type, int64_t id), {})

// Each returns whether the process was recording. Under `tare run` the probes follow them too.
TARE_API_(ANY)(int tare_start(void), { return 0; })
TARE_API_(ANY)(int tare_stop(void), { return 0; })
TARE_API_(ANY)(int tare_reset(void), { return 0; })

// Resets some groups, as in tare_clear(TARE_COUNTERS | TARE_PAUSES).
TARE_API_(ANY)(void tare_clear(unsigned groups), {})

// Says that start-up is over, for `tare boot`.
TARE_API_(ANY)(void tare_ready(void), {})

// Records this one call and nothing else: reset, start, call, stop.
TARE_API_(ANY)(void tare_profile(void (*function)(void *), void *argument), { function(argument); })

// Prints the groups' tables, or writes a profile for `tare report`. Both return 0, or -1 with errno
// set.
TARE_API_(ANY)(int tare_print(FILE *out, unsigned groups), { return 0; })
TARE_API_(ANY)(int tare_write(const char *path), { return 0; })

// The figures at this moment, open intervals included. An unknown name reads as 0.
TARE_API_(ANY)(tare_figures *tare_read(void), { return NULL; })
TARE_API_(ANY)(void tare_free(tare_figures *figures), {})
TARE_API_(ANY)(int64_t tare_value(const tare_figures *figures, enum tare_figure figure,
                                  const char *name), { return 0; })

// Of a histogram, or else of a pause's lengths in nanoseconds. `percent` is from 0 to 100.
TARE_API_(ANY)(uint64_t tare_percentile(const tare_figures *figures, const char *name,
                                        double percent), { return 0; })

// From 0 to 1, for a window of 1, 2 or 5 times a power of ten from 0.1 ms to 10 s. It is -1 for
// any other, for one longer than the run, and where there has been no pause.
TARE_API_(ANY)(double tare_utilization(const tare_figures *figures, uint64_t window_ns),
               { return -1; })

// clang-format on
// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

// How the macros work. A program depends on just two facts about the library's memory: recording
// is stopped while bit 0 of *tare_gate_ is set, and a thread's states then need no call while
// tare_state_mask_ is 1. (The first call tells the library that it has lost track.)
#ifdef __cplusplus
#define TARE_EXTERN_ extern "C"
#define TARE_CAST_(type, value) static_cast<type>(value)
#else
#define TARE_EXTERN_ extern
#define TARE_CAST_(type, value) ((type)(value))
#endif

        TARE_EXTERN_ __attribute__((visibility("default"))) const uint64_t *tare_gate_;
TARE_EXTERN_ __thread uint64_t tare_state_mask_
    __attribute__((visibility("default"), tls_model("initial-exec")));

#define TARE_SWITCH_                                                                               \
    __atomic_load_n(__atomic_load_n(&tare_gate_, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED)
#define TARE_ON_ (!(TARE_SWITCH_ & 1))
#define TARE_STATES_ON_ (!(TARE_SWITCH_ & tare_state_mask_))

#define TARE_CACHED_ID_(name)                                                                      \
    __extension__({                                                                                \
        static tare_id tare_cache_;                                                                \
        tare_id tare_id_ =                                                                         \
            __builtin_constant_p(name) ? __atomic_load_n(&tare_cache_, __ATOMIC_ACQUIRE) : 0;      \
        if (__builtin_expect(!tare_id_, 0)) {                                                      \
            tare_id_ = tare_name(name);                                                            \
            if (__builtin_constant_p(name))                                                        \
                __atomic_store_n(&tare_cache_, tare_id_, __ATOMIC_RELEASE);                        \
        }                                                                                          \
        tare_id_;                                                                                  \
    })
#define TARE_ID_ TARE_ANY_(TARE_CACHED_ID_, tare_name)
#define TARE_STATE_ID_(name) (TARE_ANY_(TARE_ON_, 0) ? TARE_ID_(name) : 0)

// What is compiled away is still type-checked, and its variables still count as used.
#define TARE_WHEN_(group, on, call) (TARE_##group##_(on, 0) ? (call) : TARE_CAST_(void, 0))

TARE_INLINE_ void tare_leave_(const tare_span *span) {
    if (*span)
        tare_end(*span);
}

#define TARE_BLOCK_(group, variable, begin)                                                        \
    const tare_span variable TARE_##group##_(__attribute__((cleanup(tare_leave_))), )              \
        __attribute__((unused)) = TARE_##group##_(TARE_ON_, 0) ? (begin) : 0

#define TARE_PASTE_(first, second) first##second
#define TARE_JOIN_(first, second) TARE_PASTE_(first, second)
#define TARE_UNIQUE_ TARE_JOIN_(tare_span_, __COUNTER__)

#endif
