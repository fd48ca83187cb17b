#include "record/sample/events.h"

#include "base/atomics.h"
#include "base/now.h"
#include "record/sample/event_registers.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    WORD = sizeof(uint64_t),
    USUAL_RING = 512 << 10, // what a user may lock for each CPU, without drawing on ulimit -l
    SMALLEST_RING = 64 << 10,
    ALL_RINGS = 2 << 20, // a few CPUs get larger ones
    LARGEST_RECORD = 1 << 16,
};

struct ring {
    int cpu, event;
    struct perf_event_mmap_page *page;
    uint64_t size, end;
};

// The layouts are those of perf_event_open(2), for the attributes below.
struct sample_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t at_ns, period, abi;
    uint64_t registers[DWARF_REGISTERS];
    uint64_t room; // for the stack; how much of that is filled follows it
    uint8_t stack[];
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t at_ns;
};

// Ends every other record.
struct record_id {
    uint32_t pid, tid;
    uint64_t at_ns;
};

static struct perf_event_attr attributes_for(enum event_reach reach, uint64_t config) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = config,
                                    .exclude_kernel = reach != REACH_KERNEL,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC};
}

static int open_event(struct perf_event_attr attributes, pid_t tid, int cpu) {
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// The kernel checks the permission before it looks for the thread.
enum event_reach events_reach(void) {
    for (enum event_reach reach = REACH_KERNEL; reach; reach--)
        if (open_event(attributes_for(reach, PERF_COUNT_SW_CPU_CLOCK), INT_MAX, -1) < 0 &&
            errno == ESRCH)
            return reach;
    return REACH_NONE;
}

bool events_allowed(uint32_t pid) {
    int event = open_event(attributes_for(REACH_USER, PERF_COUNT_SW_CPU_CLOCK), (pid_t)pid, -1);
    return event >= 0 && close(event) == 0;
}

// A ring belongs to an idle event of our own, and so outlasts every thread that writes to it.
static bool open_ring(struct events *events, int cpu, uint64_t size) {
    int event = open_event(attributes_for(REACH_USER, PERF_COUNT_SW_DUMMY), getpid(), cpu);
    if (event < 0)
        return errno == ENODEV; // that CPU is off
    for (; size >= SMALLEST_RING; size /= 2) {
        void *page = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
        if (page != MAP_FAILED) {
            VEC_PUSH(events->rings, (struct ring){cpu, event, page, size, 0});
            return true;
        }
    }
    close(event);
    return false;
}

bool events_open(struct events *events, enum event_reach reach, uint64_t period_ns) {
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    uint64_t size = USUAL_RING;
    while (size * 2 * (uint64_t)cpus <= ALL_RINGS)
        size *= 2;
    *events = (struct events){.reach = reach, .period_ns = period_ns, .owner = getpid()};
    for (int cpu = 0; cpu < cpus; cpu++) {
        if (open_ring(events, cpu, size))
            continue;
        VEC_EACH (ring, events->rings) {
            munmap(ring->page, PAGE + ring->size);
            close(ring->event);
        }
        VEC_FREE(events->rings);
        return false;
    }
    events->record = zeroed(LARGEST_RECORD, 1);
    return events->rings.count;
}

static struct perf_event_attr sampling_every(const struct events *events, uint64_t period_ns) {
    struct perf_event_attr attributes = attributes_for(events->reach, PERF_COUNT_SW_CPU_CLOCK);
    attributes.sample_period = period_ns;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = EVENT_REGISTERS;
    attributes.sample_stack_user = STACK_COPY_SIZE;
    attributes.inherit = attributes.sample_id_all = true;
    return attributes;
}

static void close_from(descriptors_t *opened, size_t kept) {
    while (opened->count > kept)
        close(opened->items[--opened->count]);
}

static bool open_on_each_cpu(const struct events *events, struct perf_event_attr attributes,
                             uint32_t tid, descriptors_t *opened) {
    size_t before = opened->count;
    VEC_EACH (ring, events->rings) {
        int event = open_event(attributes, (pid_t)tid, ring->cpu);
        if (event >= 0)
            VEC_PUSH(*opened, event);
        if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->event) != 0) {
            close_from(opened, before);
            return false;
        }
    }
    return true;
}

bool events_cover(struct events *events, uint32_t tid) {
    struct perf_event_attr attributes = sampling_every(events, events->period_ns);
    attributes.task = attributes.mmap = attributes.comm = attributes.comm_exec = true;
    if (!open_on_each_cpu(events, attributes, tid, &events->opened))
        return false;
    *map_at(&events->covered, tid, 0) = true;
    return true;
}

bool events_is_covered(const struct events *events, uint32_t tid) {
    return map_get(&events->covered, tid, 0) != NONE;
}

// A period cannot be changed dependably: the kernel swaps events between a thread and its children,
// and the one that we hold may have ended with any of them.
void events_hurry(struct events *events, uint32_t tid) {
    if (!events->hurried.count)
        open_on_each_cpu(events, sampling_every(events, HURRIED_PERIOD), tid, &events->hurried);
}

void events_relax(struct events *events) {
    close_from(&events->hurried, 0);
}

static const struct perf_event_header *header_at(const struct ring *ring, uint64_t position) {
    return (const void *)((const char *)ring->page + PAGE + position % ring->size);
}

static const void *whole_record(struct events *events, const struct ring *ring, uint64_t position) {
    const struct perf_event_header *header = header_at(ring, position);
    size_t first = ring->size - position % ring->size;
    if (header->size <= first)
        return header;
    memcpy(events->record, header, first);
    memcpy((char *)events->record + first, header_at(ring, 0), header->size - first);
    return events->record;
}

static bool read_sample(const struct sample_record *record, struct event *event) {
    if (record->header.size < sizeof *record || record->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    uint64_t filled = 0;
    if (record->room)
        memcpy(&filled, record->stack + record->room, sizeof filled);
    *event =
        (struct event){.kind = EVENT_SAMPLE,
                       .sample = {record->tid, record->at_ns, registers_of_event(record->registers),
                                  record->stack, MIN(filled, record->room)},
                       .period_ns = record->period,
                       .in_kernel = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) !=
                                    PERF_RECORD_MISC_USER};
    return true;
}

static bool read_change(struct events *events, const struct task_record *record,
                        struct event *event) {
    const struct perf_event_header *header = &record->header;
    const struct record_id *id = (const void *)((const char *)record + header->size - sizeof *id);
    if (header->type == PERF_RECORD_FORK)
        *map_at(&events->covered, record->tid, 0) = true;
    if (header->type == PERF_RECORD_FORK && record->pid == record->parent_pid)
        events->last_starter = record->parent_tid;
    bool is_exec = header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
    bool is_exit = header->type == PERF_RECORD_EXIT;
    *event = (struct event){.kind = is_exec   ? EVENT_EXEC
                                    : is_exit ? EVENT_EXIT
                                              : EVENT_NEW_CODE,
                            .sample = {.tid = is_exit ? record->tid : id->tid, .at_ns = id->at_ns}};
    return is_exec || is_exit || header->type == PERF_RECORD_MMAP;
}

void events_peek_births(struct events *events, birth_handler *handle, void *context) {
    if (events->owner != getpid())
        return;
    VEC_EACH (ring, events->rings) {
        for (uint64_t at = ring->page->data_tail, end = LOAD(ring->page->data_head); at < end;
             at += header_at(ring, at)->size) {
            if (header_at(ring, at)->type != PERF_RECORD_FORK)
                continue;
            const struct task_record *record = whole_record(events, ring, at);
            if (record->pid == record->parent_pid)
                handle(context, record->pid, record->tid, record->at_ns);
        }
    }
}

void events_drain(struct events *events, void (*handle)(void *context, struct event *event),
                  void *context) {
    if (!events->rings.count || events->owner != getpid())
        return;
    VEC_EACH (ring, events->rings)
        ring->end = LOAD(ring->page->data_head);
    for (int samples = false; samples <= true; samples++) {
        VEC_EACH (ring, events->rings) {
            for (uint64_t at = ring->page->data_tail; at < ring->end;
                 at += header_at(ring, at)->size) {
                struct event event;
                if ((header_at(ring, at)->type == PERF_RECORD_SAMPLE) == samples &&
                    (samples ? read_sample(whole_record(events, ring, at), &event)
                             : read_change(events, whole_record(events, ring, at), &event)))
                    handle(context, &event);
            }
            if (samples)
                STORE(ring->page->data_tail, ring->end);
        }
    }
}
