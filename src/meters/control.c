// Starting, stopping and clearing. Nothing here locks or allocates, so a signal handler may do it.
#include "meters/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t ns_of(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static struct cpu_time own_cpu(void) {
    struct rusage usage = {0};
    int saved = errno;
    getrusage(RUSAGE_SELF, &usage);
    errno = saved;
    return (struct cpu_time){ns_of(usage.ru_utime), ns_of(usage.ru_stime)};
}

// Zero once the process has gone.
static struct cpu_time cpu_of(uint64_t pid) {
    enum { FIELDS_FROM_NAME_TO_UTIME = 12 };
    char text[1024];
    snprintf(text, sizeof text, "/proc/%" PRIu64 "/stat", pid);
    int descriptor = open(text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct cpu_time){0};
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';

    char *field = strrchr(text, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_UTIME; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return (struct cpu_time){0};
    uint64_t unit = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t user = strtoull(field, &field, 10);
    return (struct cpu_time){user * unit, strtoull(field, NULL, 10) * unit};
}

static struct cpu_time running_cpu(const struct meter_header *header) {
    uint64_t pid = LOAD(header->pid);
    struct cpu_time used = pid == (uint64_t)getpid() ? own_cpu() : cpu_of(pid);
    used = cpu_elapsed(cpu_load(&header->cpu_while_stopped), used);
    struct cpu_time known = cpu_load(&header->latest_cpu);
    return (struct cpu_time){larger(used.user_ns, known.user_ns),
                             larger(used.system_ns, known.system_ns)};
}

struct cpu_time meter_cpu(const struct meter_header *header) {
    return switch_is_on(LOAD(header->switch_word)) ? running_cpu(header)
                                                   : cpu_load(&header->cpu_at_stop);
}

void meter_clear(struct meter_header *header, unsigned groups) {
    struct cpu_time cpu = meter_cpu(header);
    uint64_t now = recorded_clock(LOAD(header->switch_word), ticks_now());
    for (unsigned group = 0; group < METER_GROUPS; group++)
        if (groups >> group & 1) {
            cpu_store(&header->cleared[group].cpu, cpu);
            STORE(header->cleared[group].at, now);
        }
    if (groups >> GROUP_SCOPES & 1)
        STORE(header->runs_cleared, LOAD(header->runs_begun));
    FETCH_ADD(header->switch_word, 1 << 1);
}

static bool stop(struct meter_header *header) {
    for (uint64_t switch_word = LOAD(header->switch_word); switch_is_on(switch_word);) {
        cpu_store(&header->cpu_at_stop, running_cpu(header));
        STORE(header->lag_at_stop, switch_word >> 1);
        if (SWAP_IF(header->switch_word, &switch_word,
                    recorded_clock(switch_word, ticks_now()) << 1 | 1))
            return true;
    }
    return false;
}

static bool start(struct meter_header *header) {
    for (uint64_t switch_word = LOAD(header->switch_word); !switch_is_on(switch_word);) {
        struct cpu_time before = cpu_load(&header->cpu_while_stopped);
        struct cpu_time since = cpu_elapsed(cpu_load(&header->cpu_at_stop), running_cpu(header));
        cpu_store(
            &header->cpu_while_stopped,
            (struct cpu_time){before.user_ns + since.user_ns, before.system_ns + since.system_ns});
        if (SWAP_IF(header->switch_word, &switch_word, (ticks_now() - (switch_word >> 1)) << 1))
            return false;
    }
    return true;
}

static void reset(struct meter_header *header) {
    for (size_t fault = 0; fault < METER_FAULTS; fault++)
        STORE(header->faults[fault], 0);
    meter_clear(header, ~0U);
}

int meters_control(void *region, enum meter_event event) {
    struct meter_header *header = &((struct meter_arena *)region)->header;
    if (event == METER_START)
        return start(header);
    if (event == METER_STOP)
        return stop(header);
    if (event == METER_RESET)
        reset(header);
    return switch_is_on(LOAD(header->switch_word));
}
