#include "profile/groups.h"

#include "base/compare.h"
#include "names/names.h"
#include "profile/labels.h"

#include <inttypes.h>

const char *const grouping_names[] = {"function", "module", "file", "thread", "process", NULL};
const char *const order_names[] = {"self", "total", "calls", "per-call", "waiting", NULL};

struct grouper {
    groups_t groups;
    VEC(uint32_t) covered;
    struct map index;
};

static uint32_t group_for(struct grouper *grouper, uint64_t key, uint32_t row) {
    uint32_t *group = map_at(&grouper->index, key, 0);
    if (*group == NONE) {
        *group = (uint32_t)VEC_PUSH(grouper->groups, (struct group){.row = row});
        VEC_PUSH(grouper->covered, 0);
    }
    return *group;
}

static void group_code(struct grouper *grouper, const struct analysis *analysis, enum grouping by) {
    for (uint32_t i = 1; i < analysis->tree.nodes.count; i++) {
        uint32_t index = analysis->tree.nodes.items[i].function;
        if (index == NONE)
            continue;
        const struct function *function = &analysis->profile->functions.items[index];
        uint32_t group = by == BY_MODULE ? group_for(grouper, function->module, function->module)
                                         : group_for(grouper, (uintptr_t)function->file, index);
        tree_add_once(&grouper->groups.items[group].cost, &analysis->tree, i,
                      &grouper->covered.items[group]);
    }
}

static void group_threads(struct grouper *grouper, const struct analysis *analysis,
                          enum grouping by) {
    const struct profile *profile = analysis->profile;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct part *part = &analysis->parts[i];
        if (part->node == NONE)
            continue;
        uint32_t row =
            by == BY_THREAD ? part->thread : profile->threads.items[part->thread].process;
        uint32_t group = group_for(grouper, row, row);
        cost_add_part(&grouper->groups.items[group].cost, part);
    }
}

groups_t groups_of(const struct analysis *analysis, enum grouping by) {
    struct grouper grouper = {0};
    if (by == BY_FUNCTION) {
        for (uint32_t i = 0; i < analysis->profile->functions.count; i++)
            if (analysis->functions[i].listed)
                VEC_PUSH(grouper.groups, (struct group){i, analysis->functions[i].cost});
    } else if (by == BY_MODULE || by == BY_FILE) {
        group_code(&grouper, analysis, by);
    } else {
        group_threads(&grouper, analysis, by);
    }
    VEC_FREE(grouper.covered);
    map_free(&grouper.index);
    return grouper.groups;
}

static char *thread_name(const struct thread *thread) {
    const char *type = thread->type ? thread->type : "?";
    return thread->summed && thread->id == thread->tid
               ? text_of("%s (%u summed)", type, thread->summed)
               : text_of("%s (%" PRId64 ")", type, thread->id);
}

char *group_name(const struct analysis *analysis, enum grouping by, uint32_t row) {
    const struct profile *profile = analysis->profile;
    switch (by) {
    case BY_MODULE:
        return text_of("%s", module_label(profile, row));
    case BY_FILE: {
        const char *file = profile->functions.items[row].file;
        return text_of("%s", file ? file : "[no source information]");
    }
    case BY_THREAD:
        return thread_name(&profile->threads.items[row]);
    case BY_PROCESS: {
        const struct process *process = &profile->processes.items[row];
        return process->pid ? text_of("%s (%u%s)", file_name(process->name), process->pid,
                                      process->is_exec ? ", exec" : "")
                            : text_of("%s", file_name(process->name));
    }
    default:
        return text_of("%s", analysis_name(analysis, row, true));
    }
}

size_t count_execs(const struct profile *profile) {
    struct map pids = {0};
    size_t execs = 0;
    VEC_EACH (process, profile->processes) {
        uint32_t *seen = map_at(&pids, process->pid, 0);
        execs += process->is_exec && process->pid && *seen != NONE;
        *seen = 0;
    }
    map_free(&pids);
    return execs;
}

static uint64_t rank(const struct cost *cost, enum order order, enum metric metric) {
    switch (order) {
    case ORDER_TOTAL:
        return cost->total[metric];
    case ORDER_CALLS:
        return cost->calls;
    case ORDER_PER_CALL:
        return cost->calls ? 16 * cost->self[metric] / cost->calls : 0; // finer than one unit
    case ORDER_WAITING:
        return cost->self_ns - cost->self_cpu_ns;
    default:
        return cost->self[metric];
    }
}

struct ranking {
    enum order order;
    enum metric metric;
};

static int compare_groups(const void *left, const void *right, void *context) {
    const struct group *a = left, *b = right;
    const struct ranking *ranking = context;
    const enum order orders[] = {ranking->order, ORDER_WAITING, ORDER_CALLS, ORDER_TOTAL};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        int sign = descending(rank(&a->cost, orders[i], ranking->metric),
                              rank(&b->cost, orders[i], ranking->metric));
        if (sign)
            return sign;
    }
    return descending(b->row, a->row);
}

void groups_sort_by(groups_t *groups, enum order order, enum metric metric) {
    if (groups->count)
        qsort_r(groups->items, groups->count, sizeof *groups->items, compare_groups,
                &(struct ranking){order, metric});
}

void groups_sort(groups_t *groups, enum order order) {
    groups_sort_by(groups, order, METRIC_CPU);
}

groups_t functions_named(const struct analysis *analysis, const char *pattern) {
    groups_t functions = groups_of(analysis, BY_FUNCTION);
    size_t kept = 0;
    VEC_EACH (function, functions)
        if (function_matches(analysis->profile, function->row, pattern))
            functions.items[kept++] = *function;
    functions.count = kept;
    groups_sort(&functions, ORDER_TOTAL);
    return functions;
}

static groups_t neighbours_of(const struct analysis *analysis, uint32_t function, bool callers) {
    groups_t groups = {0};
    const struct function_figures *figures = &analysis->functions[function];
    for (uint32_t i = callers ? figures->callers : figures->callees; i != NONE;) {
        const struct edge *edge = &analysis->edges.items[i];
        VEC_PUSH(groups, (struct group){callers ? edge->caller : edge->callee, edge->cost});
        i = callers ? edge->next_caller : edge->next_callee;
    }
    groups_sort(&groups, ORDER_TOTAL);
    return groups;
}

groups_t callers_of(const struct analysis *analysis, uint32_t function) {
    return neighbours_of(analysis, function, true);
}

groups_t callees_of(const struct analysis *analysis, uint32_t function) {
    return neighbours_of(analysis, function, false);
}

static int compare_waits(const void *a, const void *b) {
    return descending(((const struct wait *)a)->ns, ((const struct wait *)b)->ns);
}

waits_t waits_of(const struct analysis *analysis) {
    waits_t waits = {0};
    struct map index = {0};
    VEC_EACH (wait, analysis->profile->waits) {
        struct wait blank = {analysis->parts[wait->node].node, wait->state, 0};
        if (blank.node != NONE && wait->ns)
            ROW_AT(map_at(&index, blank.node, blank.state), waits, blank)->ns += wait->ns;
    }
    map_free(&index);
    VEC_SORT(waits, compare_waits);
    return waits;
}

static int compare_lines(const void *a, const void *b) {
    return descending(((const struct line_sample *)a)->ns, ((const struct line_sample *)b)->ns);
}

bool sample_row_is_shown(const struct analysis *analysis, const struct sample_row *row) {
    const struct part *part = &analysis->parts[row->node];
    uint32_t function = analysis->profile->locations.items[row->location].function;
    return row->cpu_ns && part->node != NONE && !part->hidden &&
           !analysis->functions[function].hidden;
}

static void add_sampled_lines(lines_t *lines, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    struct map index = {0};
    size_t before = lines->count;
    bool any_file = false;
    VEC_EACH (row, profile->sample_rows) {
        if (!sample_row_is_shown(analysis, row))
            continue;
        const struct location *at = &profile->locations.items[row->location];
        uint64_t texts = (uintptr_t)at->file * 0x9e3779b97f4a7c15 + (uintptr_t)at->inlined;
        struct line_sample *line =
            ROW_AT(map_at(&index, (uint64_t)at->function << 32 | at->line, texts), *lines,
                   (struct line_sample){at->file, at->inlined, at->function, at->line, 0, 0});
        line->samples += row->samples;
        line->ns += row->cpu_ns;
        any_file |= at->file != NULL;
    }
    lines->count = any_file ? lines->count : before;
    map_free(&index);
}

lines_t lines_of(const struct analysis *analysis) {
    lines_t lines = {0};
    VEC_EACH (line, analysis->profile->lines)
        if (analysis->functions[line->function].listed)
            VEC_PUSH(lines, *line);
    add_sampled_lines(&lines, analysis);
    VEC_SORT(lines, compare_lines);
    return lines;
}

uint64_t lines_whole_ns(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    if (!profile->lines.count && profile->clock != PROFILE_TICKS)
        return analysis->all.self_cpu_ns;
    uint64_t ns = 0;
    VEC_EACH (line, profile->lines)
        ns += line->ns;
    VEC_EACH (row, profile->sample_rows) {
        const struct part *part = &analysis->parts[row->node];
        if ((analysis->filter.focus.count ? part->node : part->thread) != NONE)
            ns += row->cpu_ns;
    }
    return ns;
}

static int compare_calls(const void *a, const void *b) {
    return descending(((const struct slow_call *)a)->ns, ((const struct slow_call *)b)->ns);
}

slow_calls_t slow_calls_of(const struct analysis *analysis) {
    slow_calls_t calls = {0};
    VEC_EACH (call, analysis->profile->slowest) {
        struct slow_call placed = *call;
        placed.node = analysis->parts[call->node].node;
        if (placed.node != NONE && !analysis->parts[call->node].hidden)
            VEC_PUSH(calls, placed);
    }
    VEC_SORT(calls, compare_calls);
    return calls;
}
