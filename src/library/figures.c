#include "library/figures.h"

#include "base/command_line.h"
#include "base/file.h"
#include "library/clock.h"
#include "library/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static const char *own_command(struct profile *profile) {
    bytes_t words = {0};
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        read_until(descriptor, &words, SIZE_MAX);
        close(descriptor);
    }
    size_t size = VEC_PUSH(words, '\0');
    char *line = command_line_from_proc((char *)words.items, size);
    const char *command = profile_text(profile, *line ? line : program_invocation_name);
    free(line);
    VEC_FREE(words);
    return command;
}

static void describe_process(struct profile *profile, struct meter_clock clock) {
    struct utsname system = {0};
    struct timespec now;
    uname(&system);
    clock_gettime(CLOCK_REALTIME, &now);
    profile->command = own_command(profile);
    profile->clock = PROFILE_TICKS;
    profile->complete = true;
    profile->ticks_per_second = clock.ticks_per_second;
    profile->wall_ns =
        (uint64_t)((double)(clock.now - clock.origin) * 1e9 / (double)clock.ticks_per_second);
    profile->started_unix_ns =
        (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - profile->wall_ns;
    VEC_PUSH(profile->processes, (struct process){
                                     .name = profile_text(profile, program_invocation_short_name),
                                     .command = profile->command,
                                     .host = profile_text(profile, system.nodename),
                                     .pid = (uint32_t)getpid(),
                                     .parent_pid = (uint32_t)getppid(),
                                     .end_ns = profile->wall_ns,
                                 });
}

tare_figures *tare_read(void) {
    int saved = errno;
    struct meter_arena *arena = session_arena();
    tare_figures *figures = zeroed(1, sizeof *figures);
    struct meter_clock clock = arena ? clock_read() : (struct meter_clock){.ticks_per_second = 1};
    describe_process(&figures->profile, clock);
    if (arena)
        meters_harvest(arena, &figures->profile, 0, clock);
    errno = saved;
    return figures;
}

void tare_free(tare_figures *figures) {
    if (figures)
        profile_free(&figures->profile);
    free(figures);
}

static bool is_named(const char *known, const char *name) {
    return strncmp(known, name, METER_NAME_SIZE - 1) == 0;
}

// The row with that name, or one of zeroes.
#define ROW_NAMED(rows, wanted)                                                                    \
    ({                                                                                             \
        __typeof__(*(rows).items) found_ = {0};                                                    \
        VEC_EACH (row_, rows)                                                                      \
            if (is_named(row_->name, wanted))                                                      \
                found_ = *row_;                                                                    \
        found_;                                                                                    \
    })

static bool is_inside_itself(const struct meters *meters, const struct scope *scope) {
    for (uint32_t row = scope->parent; row != NONE; row = meters->scopes.items[row].parent)
        if (meters->scopes.items[row].name == scope->name)
            return true;
    return false;
}

static struct scope scope_total(const struct meters *meters, const char *name) {
    struct scope total = {0};
    VEC_EACH (scope, meters->scopes) {
        if (!is_named(scope->name, name))
            continue;
        total.calls += scope->calls;
        if (is_inside_itself(meters, scope))
            continue;
        total.total_ns += scope->total_ns;
        total.max_ns = larger(total.max_ns, scope->max_ns);
        total.user_ns += scope->user_ns;
        total.system_ns += scope->system_ns;
    }
    return total;
}

static struct thread_state state_total(const struct meters *meters, const char *name) {
    struct thread_state total = {0};
    VEC_EACH (state, meters->states)
        if (is_named(state->name, name)) {
            total.ns += state->ns;
            total.entries += state->entries;
        }
    return total;
}

int64_t tare_value(const tare_figures *figures, enum tare_figure figure, const char *name) {
    const struct meters *meters = &figures->profile.meters;
    switch (figure) {
    case TARE_COUNTER_VALUE:
        return ROW_NAMED(meters->counters, name).value;
    case TARE_GAUGE_LAST:
        return ROW_NAMED(meters->gauges, name).last;
    case TARE_GAUGE_MAX:
        return ROW_NAMED(meters->gauges, name).max;
    case TARE_HISTOGRAM_COUNT:
        return (int64_t)ROW_NAMED(meters->histograms, name).values.count;
    case TARE_HISTOGRAM_SUM:
        return (int64_t)smaller(ROW_NAMED(meters->histograms, name).values.sum, INT64_MAX);
    case TARE_SCOPE_CALLS:
        return (int64_t)scope_total(meters, name).calls;
    case TARE_SCOPE_NS:
        return (int64_t)scope_total(meters, name).total_ns;
    case TARE_SCOPE_MAX_NS:
        return (int64_t)scope_total(meters, name).max_ns;
    case TARE_PHASE_USER_NS:
        return (int64_t)scope_total(meters, name).user_ns;
    case TARE_PHASE_SYSTEM_NS:
        return (int64_t)scope_total(meters, name).system_ns;
    case TARE_STATE_ENTRIES:
        return (int64_t)state_total(meters, name).entries;
    case TARE_STATE_NS:
        return (int64_t)state_total(meters, name).ns;
    }
    return 0;
}

uint64_t tare_percentile(const tare_figures *figures, const char *name, double percent) {
    struct distribution row = ROW_NAMED(figures->profile.meters.histograms, name);
    if (!row.name)
        row = ROW_NAMED(figures->profile.meters.pauses, name);
    return histogram_percentile(&row.values, percent);
}

double tare_utilization(const tare_figures *figures, uint64_t window_ns) {
    VEC_EACH (row, figures->profile.meters.utilization)
        if (row->window_ns == window_ns)
            return utilization_share(row);
    return -1;
}
