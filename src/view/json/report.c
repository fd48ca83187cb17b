#include "view/json/report.h"

#include "names/names.h"
#include "view/folded_names.h"
#include "view/heap/heap.h"
#include "view/json/listings.h"
#include "view/json/paths.h"
#include "view/json/slow_call.h"
#include "view/json/values.h"
#include "view/locks/locks.h"
#include "view/meters.h"
#include "view/text/cells.h"

enum { MOST_PATHS = 1000 };

static void set_cost(json_t *row, const struct cost *cost) {
    json_set_number(row, "calls", cost->calls);
    json_set_number(row, "self_ns", cost->self_ns);
    json_set_number(row, "total_ns", cost->total_ns);
    json_set_number(row, "self_cpu_ns", cost->self_cpu_ns);
    json_set_number(row, "total_cpu_ns", cost->total_cpu_ns);
}

static void set_metrics(json_t *row, const struct profile *profile, const struct cost *cost) {
    json_t *metrics = profile->recorded_metrics ? json_object() : NULL;
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        if (profile_has_metric(profile, metric))
            json_object_set_new(metrics, metric_names[metric],
                                json_pack("{soso}", "self", json_unsigned(cost->self[metric]),
                                          "total", json_unsigned(cost->total[metric])));
    if (metrics)
        json_object_set_new(row, "metrics", metrics);
}

static void set_heap(json_t *row, const struct profile *profile, const struct cost *cost) {
    if (!profile_has_metric(profile, METRIC_ALLOCATIONS))
        return;
    json_t *heap = json_object();
    json_set_number(heap, "allocations", cost->self[METRIC_ALLOCATIONS]);
    json_set_number(heap, "allocated_bytes", cost->self[METRIC_ALLOCATED]);
    json_set_number(heap, "peak_bytes", cost->self[METRIC_PEAK]);
    json_set_number(heap, "leaked_bytes", cost->self[METRIC_LEAKED]);
    json_set_number(heap, "temporary", cost->self[METRIC_TEMPORARY]);
    json_object_set_new(row, "heap", heap);
}

static void set_path_cost(json_t *row, const struct analysis *analysis, const struct cost *cost) {
    set_cost(row, cost);
    if (cost->uncounted || (analysis->profile->uncounted && analysis->profile->sample_sources))
        json_object_set_new(row, "uncounted", json_true());
    set_metrics(row, analysis->profile, cost);
}

static json_t *names_json(const char *symbols) {
    json_t *names = json_array();
    for (char *symbol; (symbol = next_alias(&symbols)); free(symbol)) {
        char *name = name_demangled(symbol);
        json_array_append_new(names, json_text(name));
        free(name);
    }
    return names;
}

static void set_function(json_t *row, const struct analysis *analysis, uint32_t function) {
    const struct profile *profile = analysis->profile;
    json_set_text(row, "name", analysis_name(analysis, function, true));
    json_set_text(row, "symbol", analysis_name(analysis, function, false));
    if (function != NONE)
        json_set_text(row, "module",
                      module_name(profile, profile->functions.items[function].module));
}

static void set_source(json_t *row, const char *file, uint32_t line) {
    json_set_text(row, "file", file);
    if (line)
        json_set_number(row, "line", line);
}

static void add_run(json_t *root, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    json_set_text(root, "command", profile->command);
    json_set_text(root, "clock", profile_clock_names[profile->clock]);
    json_set_number(root, "started_unix_ns", profile->started_unix_ns);
    json_set_number(root, "wall_ns", profile->wall_ns);
    json_set_number(root, "overhead_ns", analysis->overhead_ns);
    json_set_number(root, "outside_ns", analysis->tree.nodes.items[0].cost.self_ns);
    json_set_number(root, "samples", profile->samples);
    json_object_set_new(root, "complete", json_boolean(profile->complete));
    json_object_set_new(root, "counted", json_boolean(!profile->uncounted));
    json_set_number(root, "lost_events", profile->lost_events);
    set_heap(root, profile, &analysis->all);
    json_t *samplers = profile->sample_sources ? json_array() : NULL;
    for (unsigned source = 0; source < SAMPLE_SOURCES; source++)
        if (profile->sample_sources & 1u << source)
            json_array_append_new(samplers, json_text(sample_source_names[source]));
    if (samplers)
        json_object_set_new(root, "samplers", samplers);
    json_t *notes = json_array();
    VEC_EACH (note, profile->notes)
        json_array_append_new(notes, json_text(*note));
    json_object_set_new(root, "notes", notes);
    for (uint32_t i = 0, cuts = 0; i < analysis->tree.nodes.count; i++)
        if (analysis->tree.nodes.items[i].flags & NODE_CUT && cuts++ < MOST_PATHS)
            json_set_path(json_add_row(root, "cuts"), analysis, i);
}

static void add_coverage(json_t *root, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    json_t *coverage = json_object();
    json_set_number(coverage, "functions", analysis->coverage.functions);
    json_set_number(coverage, "probed", analysis->coverage.probed);
    if (analysis->coverage.cpu_ns) {
        json_set_number(coverage, "cpu_ns", analysis->coverage.cpu_ns);
        json_set_number(coverage, "counted_cpu_ns", analysis->coverage.counted_cpu_ns);
    }
    json_object_set_new(coverage, "skipped", json_array());
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (profile->functions.items[i].skipped) {
            json_t *row = json_add_row(coverage, "skipped");
            set_function(row, analysis, i);
            json_set_text(row, "reason", profile->functions.items[i].skipped);
        }
    }
    json_object_set_new(root, "coverage", coverage);
}

static json_t *latency_json(const struct histogram *ns) {
    json_t *latency = json_object();
    struct distribution_summary summary = distribution_summary(ns);
    for (size_t i = 0; i < COUNT_OF(summary.figures); i++)
        json_set_number(latency, summary.figures[i].name, summary.figures[i].value);
    return latency;
}

static void set_flags(json_t *row, uint32_t flags) {
    if (flags & FUNCTION_INLINED)
        json_object_set_new(row, "inlined", json_true());
    if (flags & FUNCTION_UNCOUNTED)
        json_object_set_new(row, "uncounted", json_true());
    if (flags & FUNCTION_FRAMELESS)
        json_object_set_new(row, "frameless", json_true());
}

static void set_neighbours(json_t *row, const char *key, const struct analysis *analysis,
                           groups_t edges) {
    json_object_set_new(row, key, json_array());
    VEC_EACH (edge, edges) {
        json_t *neighbour = json_add_row(row, key);
        if (edge->row != NONE)
            set_function(neighbour, analysis, edge->row);
        set_path_cost(neighbour, analysis, &edge->cost);
    }
    VEC_FREE(edges);
}

// A function that was asked about is listed whatever the limit.
static void add_functions(json_t *root, const struct report *report, struct json_extras extras) {
    const struct analysis *analysis = report->analysis;
    const struct profile *profile = analysis->profile;
    const struct histogram **latencies = zeroed(profile->functions.count, sizeof *latencies);
    VEC_EACH (latency, profile->latencies)
        latencies[latency->function] = &latency->ns;
    groups_t functions = groups_of(analysis, BY_FUNCTION);
    groups_sort_by(&functions, report->options.order, report_metric(report));
    json_object_set_new(root, "functions", json_array());
    for (size_t i = 0; i < functions.count; i++) {
        uint32_t index = functions.items[i].row;
        bool callers = extras.callers && function_matches(profile, index, extras.callers);
        bool callees = extras.callees && function_matches(profile, index, extras.callees);
        if (i >= rows_within(functions.count, report->options.limit) && !callers && !callees)
            continue;
        const struct function *function = &profile->functions.items[index];
        json_t *row = json_add_row(root, "functions");
        set_function(row, analysis, index);
        set_source(row, function->file, function->line);
        set_cost(row, &functions.items[i].cost);
        json_set_number(row, "samples", functions.items[i].cost.samples);
        set_metrics(row, profile, &functions.items[i].cost);
        set_heap(row, profile, &functions.items[i].cost);
        set_flags(row, function->flags | (analysis->filter.has_range ? FUNCTION_UNCOUNTED : 0));
        if (folded_names(profile, index))
            json_object_set_new(row, "aliases", names_json(function->aliases));
        if (latencies[index])
            json_object_set_new(row, "latency", latency_json(latencies[index]));
        if (callers)
            set_neighbours(row, "callers", analysis, callers_of(analysis, index));
        if (callees)
            set_neighbours(row, "callees", analysis, callees_of(analysis, index));
    }
    VEC_FREE(functions);
    free(latencies);
}

static void set_process(json_t *row, const struct process *process) {
    json_set_text(row, "name", file_name(process->name));
    json_set_number(row, "pid", process->pid);
    json_set_number(row, "parent_pid", process->parent_pid);
    json_set_text(row, "command", process->command);
    json_set_text(row, "host", process->host);
    json_set_text(row, "title", process->title);
    if (process->peak_resident_bytes)
        json_set_number(row, "peak_resident_bytes", process->peak_resident_bytes);
    if (process->is_exec)
        json_object_set_new(row, "exec", json_true());
}

static void set_thread(json_t *row, const struct profile *profile, const struct thread *thread) {
    json_set_text(row, "name", thread->type ? thread->type : "?");
    json_object_set_new(row, "id", json_integer(thread->id));
    json_set_number(row, "tid", thread->tid);
    json_set_number(row, "pid", profile->processes.items[thread->process].pid);
}

static void set_group(json_t *row, const struct analysis *analysis, enum grouping by,
                      uint32_t index) {
    const struct profile *profile = analysis->profile;
    if (by == BY_PROCESS) {
        set_process(row, &profile->processes.items[index]);
    } else if (by == BY_THREAD) {
        set_thread(row, profile, &profile->threads.items[index]);
    } else if (by == BY_MODULE) {
        json_set_text(row, "name", module_name(profile, index));
        json_set_text(row, "known_as", profile->modules.items[index].name);
    } else {
        char *name = group_name(analysis, by, index);
        json_set_text(row, "name", name);
        free(name);
    }
}

static void add_groups(json_t *root, const char *key, const struct report *report,
                       enum grouping by) {
    groups_t groups = groups_of(report->analysis, by);
    groups_sort_by(&groups, report->options.order, report_metric(report));
    VEC_EACH (group, groups) {
        json_t *row = json_add_row(root, key);
        set_group(row, report->analysis, by, group->row);
        set_cost(row, &group->cost);
        set_metrics(row, report->analysis->profile, &group->cost);
    }
    VEC_FREE(groups);
}

static void add_waits(json_t *root, const struct analysis *analysis) {
    waits_t waits = waits_of(analysis);
    for (size_t i = 0; i < rows_within(waits.count, MOST_PATHS); i++) {
        json_t *row = json_add_row(root, "waits");
        json_set_text(row, "state", os_state_names[waits.items[i].state]);
        json_set_number(row, "ns", waits.items[i].ns);
        json_set_path(row, analysis, waits.items[i].node);
    }
    VEC_FREE(waits);
}

static void add_lines(json_t *root, const struct analysis *analysis) {
    lines_t lines = lines_of(analysis);
    VEC_EACH (line, lines) {
        json_t *row = json_add_row(root, "lines");
        set_function(row, analysis, line->function);
        set_source(row, line->file, line->line);
        json_object_set_new(row, "inlined_path", names_json(line->inlined));
        json_set_number(row, "samples", line->samples);
        json_set_number(row, "ns", line->ns);
    }
    VEC_FREE(lines);
}

static void add_slowest(json_t *root, const struct analysis *analysis, size_t asked) {
    slow_calls_t calls = slow_calls_of(analysis);
    size_t rows_left = asked ? SIZE_MAX : MOST_CALL_TREE_ROWS;
    for (size_t i = 0; i < rows_within(calls.count, asked ? asked : MOST_PATHS); i++) {
        const struct slow_call *call = &calls.items[i];
        json_t *row = json_add_row(root, call->unfinished ? "unfinished" : "slowest");
        set_function(row, analysis, analysis->tree.nodes.items[call->node].function);
        json_set_number(row, "ns", call->ns);
        json_set_number(row, "start_ns", call->start_ns);
        if (call->thread != NONE)
            json_set_number(row, "tid", analysis->profile->threads.items[call->thread].tid);
        json_set_path(row, analysis, call->node);
        json_set_call_detail(row, analysis, call, &rows_left);
    }
    VEC_FREE(calls);
}

static void add_boot(json_t *root, const struct profile *profile) {
    VEC_EACH (phase, profile->boot) {
        json_t *row = json_add_row(root, "boot");
        json_set_text(row, "phase", phase->phase);
        json_set_text(row, "module",
                      phase->module == NONE ? "" : module_name(profile, phase->module));
        json_set_number(row, "start_ns", phase->start_ns);
        json_set_number(row, "ns", phase->ns);
    }
}

static void add_sources(json_t *root, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    VEC_EACH (source, profile->sources) {
        json_t *row = json_add_row(root, "merged");
        json_set_text(row, "name", source->name);
        json_set_text(row, "host", source->host);
        json_set_number(row, "wall_ns", source->wall_ns);
        json_set_number(row, "cpu_ns", source->cpu_ns);
        json_set_number(row, "calls", source->calls);
    }
    VEC_EACH (spread, profile->spreads) {
        if (!analysis->functions[spread->function].listed)
            continue;
        json_t *row = json_add_row(root, "spread");
        set_function(row, analysis, spread->function);
        json_set_number(row, "min_ns", spread_least_ns(profile, spread));
        json_set_number(row, "mean_ns", spread->sum_ns / profile->sources.count);
        json_set_number(row, "max_ns", spread->most_ns);
        json_set_text(row, "max_in", profile->sources.items[spread->most_source].name);
    }
}

// A flat list, written node by node: a tree may be too large to hold twice, and too deep to parse.
static void print_nodes(const struct report *report, const char *key, const struct tree *tree) {
    FILE *out = report->screen.out;
    const char *separator = "";
    fprintf(out, ",\n\"%s\": [", key);
    for (uint32_t i = 1; i < tree->nodes.count;) {
        const struct tree_node *node = &tree->nodes.items[i];
        if (!node_is_shown(report, node)) {
            i = node->end;
            continue;
        }
        json_t *row = json_object();
        json_set_number(row, "id", i++);
        json_object_set_new(row, "parent", node->parent ? json_integer(node->parent) : json_null());
        set_function(row, report->analysis, node->function);
        const struct cost cost = node_cost(node);
        set_path_cost(row, report->analysis, &cost);
        if (node->flags & NODE_CALLERS_UNKNOWN)
            json_object_set_new(row, "callers_unknown", json_true());
        fprintf(out, "%s\n", separator);
        json_print(row, out, 0);
        separator = ",";
    }
    fputs("]", out);
}

void print_json_report(const struct report *report, struct json_extras extras) {
    const struct analysis *analysis = report->analysis;
    json_t *root = json_object();
    add_run(root, analysis);
    add_coverage(root, analysis);
    add_functions(root, report, extras);
    add_groups(root, "modules", report, BY_MODULE);
    add_groups(root, "processes", report, BY_PROCESS);
    if (report->options.by != BY_FUNCTION)
        add_groups(root, "groups", report, report->options.by);
    add_waits(root, analysis);
    add_heap_json(root, analysis);
    add_locks_json(root, analysis);
    add_lines(root, analysis);
    add_slowest(root, analysis, extras.slowest);
    add_boot(root, analysis->profile);
    add_sources(root, analysis);
    if (extras.source)
        json_object_set_new(root, "source", source_json(report, extras.source));
    if (extras.disassemble)
        json_object_set_new(root, "disassembly", disassembly_json(report, extras.disassemble));

    fputc('{', report->screen.out);
    json_print(root, report->screen.out, JSON_EMBED | JSON_INDENT(1));
    print_meters_json(report->screen.out, analysis->profile);
    if (extras.tree)
        print_nodes(report, "tree", &analysis->tree);
    if (extras.bottom_up) {
        struct tree turned = bottom_up_tree(report);
        print_nodes(report, "bottom_up", &turned);
        tree_free(&turned);
    }
    fputs("}\n", report->screen.out);
}
