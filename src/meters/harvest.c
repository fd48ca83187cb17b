// Turns a copy of a meter arena into rows of a profile.
#include "base/arithmetic.h"
#include "meters/copy.h"
#include "meters/sum.h"
#include "meters/windows.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

// What `rows` maps: an offset in the arena to a row of the copy or the profile, and so on.
enum { THREAD_BY_TID, THREAD_BY_OFFSET, CELL_BY_OFFSET, RUN_BY_NUMBER };

// What became of a cell.
struct cell_row {
    const char *name;
    uint32_t kind;
    uint32_t scope; // or NONE
};

struct harvest {
    struct meter_copy copy;
    struct profile *profile;
    uint32_t process;
    struct meter_clock clock;
    struct meter_sum sum;
    struct map rows;
    VEC(struct cell_row) cells;
};

static uint64_t ns_of(const struct harvest *harvest, uint64_t ticks) {
    return scale(ticks, 1000000000, harvest->clock.ticks_per_second);
}

// Each interval holds the cost of one reading of the clock.
static uint64_t net_ns(const struct harvest *harvest, uint64_t ticks, uint64_t intervals) {
    return ns_of(harvest, elapsed(intervals * harvest->copy.header.clock_cost, ticks));
}

// The latest stretch of recording keeps its true place, and earlier ones close up behind it.
static uint64_t position_ns(const struct harvest *harvest, uint64_t time) {
    uint64_t lag = latest_lag(&harvest->copy.header);
    return ns_of(harvest, elapsed(harvest->clock.origin, time + lag));
}

static const char *name_of(struct harvest *harvest, uint64_t name, int64_t *level) {
    char text[METER_NAME_SIZE];
    *level = meter_copy_name(&harvest->copy, name, text);
    return profile_text(harvest->profile, text);
}

static uint32_t add_thread(struct harvest *harvest, const struct meter_thread *thread) {
    struct profile *profile = harvest->profile;
    char name[sizeof thread->kernel_name + 1] = {0};
    memcpy(name, thread->kernel_name, sizeof thread->kernel_name);
    struct node root = {.parent = NONE, .function = NONE, .caller = NONE};
    struct thread row = {
        .type = profile_text(profile, thread->tid ? name : "(later threads)"),
        .id = thread->tid,
        .process = harvest->process,
        .tid = thread->tid,
        .root = (uint32_t)VEC_PUSH(profile->nodes, root),
        .start_ns = position_ns(harvest, thread->start),
        .end_ns = position_ns(harvest, thread->end ? thread->end : harvest->copy.now),
    };
    return (uint32_t)VEC_PUSH(profile->threads, row);
}

// The kernel reuses tids, so the rows that share one are taken in order, each once.
static void harvest_threads(struct harvest *harvest) {
    struct profile *profile = harvest->profile;
    uint32_t *next = zeroed(profile->threads.count, sizeof *next);
    for (uint32_t row = (uint32_t)profile->threads.count; row--;) {
        const struct thread *known = &profile->threads.items[row];
        if (known->process == harvest->process && known->tid && !known->summed) {
            uint32_t *first = map_at(&harvest->rows, THREAD_BY_TID, known->tid);
            next[row] = *first;
            *first = row;
        }
    }
    VEC_EACH (copy, harvest->copy.threads) {
        const struct meter_thread *thread = &copy->thread;
        uint32_t *first = map_at(&harvest->rows, THREAD_BY_TID, thread->tid);
        uint32_t row = *first;
        if (row == NONE)
            row = add_thread(harvest, thread);
        else if (thread->tid)
            *first = next[row];
        if (!thread->tid)
            *first = row;
        *map_at(&harvest->rows, THREAD_BY_OFFSET, copy->offset) = row;
        if (thread->type) {
            profile->threads.items[row].type = name_of(harvest, thread->type, &(int64_t){0});
            profile->threads.items[row].id = thread->id;
        }
    }
    free(next);
}

static const struct cell_row *cell_at(const struct harvest *harvest, uint64_t offset) {
    uint32_t row = map_get(&harvest->rows, CELL_BY_OFFSET, offset);
    return row < harvest->cells.count ? &harvest->cells.items[row] : NULL;
}

static uint32_t harvest_scope(struct harvest *harvest, const char *name,
                              const struct meter_cell *cell) {
    const struct cell_row *parent = cell_at(harvest, cell_owner(cell->key));
    uint64_t total_ns = net_ns(harvest, cell->total, cell->count);
    return sum_scope(&harvest->sum, (struct scope){
                                        .name = name,
                                        .parent = parent ? parent->scope : NONE,
                                        .kind = cell_kind(cell->key),
                                        .calls = cell->count,
                                        .total_ns = total_ns,
                                        .max_ns = smaller(net_ns(harvest, cell->most, 1), total_ns),
                                        .user_ns = cell->cpu.user_ns,
                                        .system_ns = cell->cpu.system_ns,
                                    });
}

static void harvest_pause(struct harvest *harvest, const char *name, struct cell_copy *cell) {
    const struct meter_cell *figures = &cell->figures;
    struct histogram *ns = &cell->values;
    ns->min = net_ns(harvest, ~figures->not_least, 1);
    if (cell->open)
        histogram_add(ns, net_ns(harvest, cell->open, 1));
    ns->sum = net_ns(harvest, figures->total, figures->count);
    ns->max = smaller(net_ns(harvest, figures->most, 1), ns->sum);
    ns->min = smaller(ns->min, ns->max);
    if (ns->count)
        sum_pause(&harvest->sum, name, ns);
}

static void harvest_histogram(struct harvest *harvest, const char *name, struct cell_copy *cell) {
    cell->values.sum = cell->figures.total;
    cell->values.max = cell->figures.most;
    cell->values.min = smaller(~cell->figures.not_least, cell->values.max);
    if (cell->values.count)
        sum_histogram(&harvest->sum, name, &cell->values);
}

static void harvest_state(struct harvest *harvest, const char *name,
                          const struct meter_cell *cell) {
    uint32_t thread = map_get(&harvest->rows, THREAD_BY_OFFSET, cell_owner(cell->key));
    uint64_t ns = net_ns(harvest, cell->total, cell->count);
    if (thread != NONE && (ns || cell->entries))
        sum_state(&harvest->sum, (struct thread_state){name, thread, ns, cell->entries});
}

static void harvest_cell(struct harvest *harvest, struct cell_copy *cell, bool needed) {
    const struct meter_cell *figures = &cell->figures;
    int64_t level;
    const char *name = name_of(harvest, cell_name(figures->key), &level);
    struct cell_row row = {name, cell_kind(figures->key), NONE};
    if (row.kind < SPAN_STATE && (figures->count || needed))
        row.scope = harvest_scope(harvest, name, figures);
    *map_at(&harvest->rows, CELL_BY_OFFSET, cell->offset) = (uint32_t)VEC_PUSH(harvest->cells, row);
    if (!figures->count)
        return;
    if (row.kind == SPAN_PAUSE)
        harvest_pause(harvest, name, cell);
    else if (row.kind == SPAN_STATE)
        harvest_state(harvest, name, figures);
    else if (row.kind == CELL_COUNTER)
        sum_counter(&harvest->sum, (struct counter){name, (int64_t)figures->total});
    else if (row.kind == CELL_GAUGE)
        sum_gauge(&harvest->sum, (struct gauge){name, level, (int64_t)flip_sign(figures->most)});
    else if (row.kind == CELL_HISTOGRAM)
        harvest_histogram(harvest, name, cell);
}

// A scope with no calls since a clear is left out, unless it is on the path to one that has some.
static void harvest_cells(struct harvest *harvest) {
    struct map needed = {0};
    for (size_t i = harvest->copy.cells.count; i--;) {
        const struct cell_copy *cell = &harvest->copy.cells.items[i];
        if (cell->figures.count || map_get(&needed, cell->offset, 0) != NONE)
            *map_at(&needed, cell_owner(cell->figures.key), 0) = true;
    }
    VEC_EACH (cell, harvest->copy.cells)
        harvest_cell(harvest, cell, map_get(&needed, cell->offset, 0) != NONE);
    map_free(&needed);
}

static void harvest_runs(struct harvest *harvest) {
    VEC_EACH (run, harvest->copy.runs) {
        const struct cell_row *cell = cell_at(harvest, run->cell);
        if (!cell)
            continue;
        struct phase_run row = {
            .name = cell->name,
            .parent = map_get(&harvest->rows, RUN_BY_NUMBER, run->parent_run),
            .start_ns = position_ns(harvest, run->start),
            .ns = net_ns(harvest, run->ticks, 1),
            .user_ns = run->cpu.user_ns,
            .system_ns = run->cpu.system_ns,
        };
        *map_at(&harvest->rows, RUN_BY_NUMBER, run->run) =
            (uint32_t)VEC_PUSH(harvest->profile->meters.phase_runs, row);
    }
}

// Both ends of a span are converted as positions, so that rounding cannot spoil the nesting.
static void harvest_timeline(struct harvest *harvest) {
    struct meters *meters = &harvest->profile->meters;
    meters->dropped_spans += harvest->copy.dropped_spans;
    VEC_EACH (span, harvest->copy.spans) {
        const struct cell_row *cell = cell_at(harvest, span->cell);
        uint32_t thread = map_get(&harvest->rows, THREAD_BY_OFFSET, span->thread);
        if (!cell || cell->kind >= SPAN_KINDS || thread == NONE)
            continue;
        uint64_t start_ns = position_ns(harvest, span->start);
        uint64_t end_ns = position_ns(harvest, span->start + span->ticks);
        VEC_PUSH(meters->timeline, (struct span){cell->name, cell->kind, thread, start_ns,
                                                 elapsed(start_ns, end_ns)});
    }
}

static void harvest_utilization(struct harvest *harvest) {
    if (!meter_copy_windows(&harvest->copy, (double)harvest->clock.ticks_per_second / 1e9))
        return;
    uint64_t began = meter_copy_began(&harvest->copy, GROUP_PAUSES);
    uint64_t length_ns = ns_of(harvest, elapsed(began, harvest->copy.now));
    for (size_t i = 0; i < METER_WINDOWS && meter_window_ns[i] <= length_ns; i++) {
        const struct pause_window *window = &harvest->copy.header.pauses.windows[i];
        uint64_t window_ns = meter_window_ns[i];
        if (window->overrun) {
            profile_note(harvest->profile,
                         "Utilisation over %" PRIu64 " ms and more is unknown: one such window "
                         "held over %d pauses.",
                         window_ns / 1000000, METER_PAUSE_LOG);
            return;
        }
        uint64_t start_ns = elapsed(window_ns, position_ns(harvest, window->worst_end));
        sum_utilization(&harvest->sum,
                        (struct utilization){window_ns, smaller(window->worst_ns, window_ns),
                                             larger(start_ns, position_ns(harvest, began))});
    }
}

static bool died_while_recording(const struct meter_header *header) {
    return !header->exited && switch_is_on(header->switch_word) &&
           kill((pid_t)header->pid, 0) != 0 && errno == ESRCH;
}

static void harvest_faults(struct harvest *harvest) {
    static const char *const sentences[METER_FAULTS] = {
        [FAULT_FULL] = "Meter events lost for want of room",
        [FAULT_TOO_DEEP] = "Scopes and pushed states ignored for being nested too deep",
        [FAULT_UNBALANCED_POP] = "State pops ignored for having no push",
        [FAULT_ENDED_BY_OUTER] = "Scopes cut short by the end of one around them",
        [FAULT_WRONG_THREAD] = "Ends of a scope ignored for coming from another thread",
        [FAULT_INTERRUPTED] = "Meter events lost for interrupting another in a signal handler",
    };
    uint64_t pid = harvest->copy.header.pid;
    for (size_t fault = 0; fault < METER_FAULTS; fault++) {
        uint64_t count = harvest->copy.header.faults[fault];
        harvest->profile->lost_events += count;
        if (count)
            profile_note(harvest->profile, "%s: %" PRIu64 " in process %" PRIu64 ".",
                         sentences[fault], count, pid);
    }
    if (harvest->copy.has_open_phase && died_while_recording(&harvest->copy.header))
        profile_note(harvest->profile, "A process ended abruptly inside a phase, whose user and "
                                       "system time count only until a phase last began or ended.");
    if (harvest->copy.damaged)
        profile_note(harvest->profile,
                     "Process %" PRIu64 " wrote over its meters, so their figures may be wrong.",
                     pid);
}

void meters_harvest(const void *region, struct profile *profile, uint32_t process,
                    struct meter_clock clock) {
    const struct meter_arena *arena = region;
    uint64_t version = LOAD(arena->version);
    if (!version || !clock.ticks_per_second)
        return;
    if (version != METER_LAYOUT_VERSION) {
        profile_note(profile, "Meters were left out: the program's libtare does not match this "
                              "tare. Link it again, or run it alone with TARE_OUTPUT set.");
        return;
    }
    struct harvest harvest = {
        .profile = profile,
        .process = process,
        .clock = clock,
        .sum = meter_sum_begin(&profile->meters),
    };
    meter_copy_take(&harvest.copy, arena, clock.now);
    harvest_threads(&harvest);
    harvest_cells(&harvest);
    harvest_runs(&harvest);
    harvest_timeline(&harvest);
    harvest_utilization(&harvest);
    harvest_faults(&harvest);

    meter_copy_free(&harvest.copy);
    meter_sum_end(&harvest.sum);
    map_free(&harvest.rows);
    VEC_FREE(harvest.cells);
}
