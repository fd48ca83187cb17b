// Has the kernel sample threads, through perf_event_open(2). They are never stopped. Each CPU has
// one ring for all of them, and the threads and children that they start are sampled from birth.
#ifndef TARE_RECORD_SAMPLE_EVENTS_H
#define TARE_RECORD_SAMPLE_EVENTS_H

#include "unwind/stack_memory.h"

// What the kernel permits. A sample in the kernel gives the instruction that entered it.
enum event_reach { REACH_NONE, REACH_USER, REACH_KERNEL };

// It is quick, and opens nothing.
enum event_reach events_reach(void);

// Whether they are permitted for one process.
bool events_allowed(uint32_t pid);

enum { HURRIED_PERIOD = 101000 }; // nanoseconds

typedef VEC(int) descriptors_t;

// Zeroed, it is closed.
struct events {
    enum event_reach reach;
    uint64_t period_ns;
    pid_t owner; // a forked copy of it has no rings
    VEC(struct ring) rings;
    descriptors_t opened, hurried;
    uint32_t last_starter; // the last thread to start another
    struct map covered;    // tids
    uint64_t *record;      // room for one that wraps around its ring's end
};

// May take many milliseconds: the kernel changes its own code for the first event on the machine.
bool events_open(struct events *events, enum event_reach reach, uint64_t period_ns);

// One sample for each period that the thread spends on a CPU.
bool events_cover(struct events *events, uint32_t tid);
bool events_is_covered(const struct events *events, uint32_t tid);

// Until events_relax, that thread and those that it starts also have samples at HURRIED_PERIOD.
void events_hurry(struct events *events, uint32_t tid);
void events_relax(struct events *events);

struct event {
    enum { EVENT_SAMPLE, EVENT_NEW_CODE, EVENT_EXEC, EVENT_EXIT } kind;
    struct stack_sample sample; // of the others, only the thread and the time
    uint64_t period_ns;
    bool in_kernel;
};

typedef void birth_handler(void *context, uint32_t pid, uint32_t tid, uint64_t at_ns);

// The new threads that the next events_drain may have samples of. Some may have ended.
void events_peek_births(struct events *events, birth_handler *handle, void *context);

// Empties the rings. The samples come last.
void events_drain(struct events *events, void (*handle)(void *context, struct event *event),
                  void *context);

#endif
