#include "record/instructions/events.h"

#include "record/recorder.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, SAMPLE_SIZE = 24, RING_SPAN = 150 * MILLISECOND };

static int open_event(uint32_t tid, enum event_reach reach, uint64_t period_ns) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = period_ns,
                                         .sample_type = PERF_SAMPLE_REGS_USER,
                                         .sample_regs_user = 1 << PERF_REG_X86_IP,
                                         .exclude_kernel = reach != REACH_KERNEL,
                                         .mmap = true};
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// The event stays open: the kernel's wait comes with the first one on the machine.
enum event_reach events_prepare(void) {
    enum event_reach reach = REACH_KERNEL;
    while (reach && open_event(0, reach, SECOND) < 0)
        reach--;
    return reach;
}

bool events_open(struct event_stream *stream, uint32_t tid, enum event_reach reach,
                 uint64_t period_ns) {
    int event = reach ? open_event(tid, reach, period_ns) : -1;
    if (event < 0)
        return false;
    uint64_t size = PAGE;
    while (size < RING_SPAN / period_ns * SAMPLE_SIZE)
        size *= 2;
    void *ring = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    close(event); // the mapping keeps it
    if (ring != MAP_FAILED)
        *stream = (struct event_stream){ring, size};
    return stream->ring;
}

// A record may wrap around the ring's end, but none of its words does.
static const void *word_at(const struct event_stream *stream, uint64_t position) {
    return (const char *)stream->ring + PAGE + position % stream->size;
}

enum event_kind events_next(struct event_stream *stream, uint64_t *address) {
    enum event_kind kind = EVENT_NONE;
    while (!kind && stream->ring && stream->ring->data_tail < PEEK(stream->ring->data_head)) {
        uint64_t tail = stream->ring->data_tail;
        const struct perf_event_header *header = word_at(stream, tail);
        if (header->type == PERF_RECORD_MMAP) {
            kind = EVENT_NEW_CODE;
        } else if (header->type == PERF_RECORD_SAMPLE && header->size == SAMPLE_SIZE) {
            kind = EVENT_SAMPLE;
            *address = *(const uint64_t *)word_at(stream, tail + SAMPLE_SIZE - sizeof *address);
        }
        POKE(stream->ring->data_tail, tail + header->size);
    }
    return kind;
}

void events_close(struct event_stream *stream) {
    if (stream->ring)
        munmap(stream->ring, PAGE + stream->size);
    stream->ring = NULL;
}
