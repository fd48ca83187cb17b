#include "record/sample/events.h"

#include "record/recorder.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, RING_SPAN = 50 * MILLISECOND };

// The words of a sample, and of a notice of lost ones. The stack's true size follows the stack.
enum { WORD_FRAME_POINTER = 2, WORD_STACK_POINTER, WORD_ADDRESS, WORD_STACK_SIZE, WORD_STACK };
enum { WORD_LOST = 2 };

static int open_event(uint32_t tid, enum event_reach reach, uint64_t period_ns, bool with_stacks) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
        .sample_stack_user = with_stacks ? STACK_WORDS * sizeof(uint64_t) : 0,
        .exclude_kernel = reach != REACH_KERNEL,
        .mmap = true,
        .comm = true,
        .comm_exec = true};
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// The event stays open: the kernel's wait comes with the first one on the machine.
enum event_reach events_prepare(void) {
    enum event_reach reach = REACH_KERNEL;
    while (reach && open_event(0, reach, SECOND, false) < 0)
        reach--;
    return reach;
}

bool events_open(struct event_stream *stream, uint32_t tid, enum event_reach reach,
                 uint64_t period_ns, bool with_stacks) {
    int event = reach ? open_event(tid, reach, period_ns, with_stacks) : -1;
    if (event < 0)
        return false;
    uint64_t size = PAGE, words = WORD_STACK + (with_stacks ? STACK_WORDS + 1 : 0);
    while (size < RING_SPAN / period_ns * words * sizeof(uint64_t))
        size *= 2;
    void *ring = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    close(event); // the mapping keeps it
    if (ring != MAP_FAILED)
        *stream = (struct event_stream){.ring = ring, .size = size, .with_stacks = with_stacks};
    return stream->ring;
}

// A record may wrap around the ring's end, but none of its words does.
static const uint64_t *word_at(const struct event_stream *stream, uint64_t word) {
    uint64_t position = PAGE + (stream->ring->data_tail + word * sizeof word) % stream->size;
    return (const uint64_t *)stream->ring + position / sizeof word;
}

static void read_sample(const struct event_stream *stream, struct sample *moment) {
    moment->address = *word_at(stream, WORD_ADDRESS);
    moment->stack_pointer = *word_at(stream, WORD_STACK_POINTER);
    moment->frame_pointer = *word_at(stream, WORD_FRAME_POINTER);
    moment->words = *word_at(stream, WORD_STACK_SIZE) == sizeof moment->stack
                        ? *word_at(stream, WORD_STACK + STACK_WORDS) / sizeof *moment->stack
                        : 0;
    for (size_t i = 0; i < moment->words; i++)
        moment->stack[i] = *word_at(stream, WORD_STACK + i);
}

enum event_kind events_next(struct event_stream *stream, struct sample *moment) {
    enum event_kind kind = EVENT_NONE;
    while (!kind && stream->ring && stream->ring->data_tail < LOAD(stream->ring->data_head)) {
        const struct perf_event_header *header = (const void *)word_at(stream, 0);
        if (header->type == PERF_RECORD_MMAP) {
            kind = EVENT_NEW_CODE;
        } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
            kind = EVENT_EXEC;
            stream->past_exec = true;
        } else if (header->type == PERF_RECORD_LOST) {
            stream->lost += *word_at(stream, WORD_LOST);
        } else if (header->type == PERF_RECORD_SAMPLE &&
                   header->size >= WORD_STACK * sizeof(uint64_t)) {
            kind = EVENT_SAMPLE;
            read_sample(stream, moment);
        }
        STORE(stream->ring->data_tail, stream->ring->data_tail + header->size);
    }
    return kind;
}

void events_close(struct event_stream *stream) {
    if (stream->ring)
        munmap(stream->ring, PAGE + stream->size);
    stream->ring = NULL;
}
