// Has the kernel sample one thread, through perf_event_open(2). The thread is never stopped.
#ifndef TARE_RECORD_SAMPLE_EVENTS_H
#define TARE_RECORD_SAMPLE_EVENTS_H

#include "record/sample/sample.h"

// What the kernel permits. A sample in the kernel gives the instruction that entered it.
enum event_reach { REACH_NONE, REACH_USER, REACH_KERNEL };

// A zeroed stream is closed.
struct event_stream {
    struct perf_event_mmap_page *ring;
    uint64_t size;
    uint64_t lost; // samples that found the ring full
    bool with_stacks, past_exec;
};

enum event_kind { EVENT_NONE, EVENT_SAMPLE, EVENT_NEW_CODE, EVENT_EXEC };

// The first call may take many milliseconds, and spares later ones that wait.
enum event_reach events_prepare(void);

// One sample for each `period_ns` that the thread spends on a CPU. Stacks take a larger ring.
bool events_open(struct event_stream *stream, uint32_t tid, enum event_reach reach,
                 uint64_t period_ns, bool with_stacks);

enum event_kind events_next(struct event_stream *stream, struct sample *moment);

void events_close(struct event_stream *stream);

#endif
