// The order of a record's fields is the file format. Add new ones at its end.
#include "model/sections.h"

#include <string.h>

static void code_run(struct codec *codec, struct profile *profile) {
    size_t section = section_begin(codec, "run");
    uint32_t clock = profile->clock;
    code_text(codec, &profile->command);
    code_text(codec, &profile->live);
    code_u32(codec, &clock);
    code_require(codec, clock <= PROFILE_USER, "the clock is unknown");
    if (codec->reading)
        profile->clock = clock;
    code_bool(codec, &profile->complete);
    code_bool(codec, &profile->uncounted);
    code_u64(codec, &profile->ticks_per_second);
    code_u64(codec, &profile->started_unix_ns);
    code_u64(codec, &profile->wall_ns);
    code_u64(codec, &profile->samples);
    code_u64(codec, &profile->lost_events);
    code_u32(codec, &profile->sample_sources);
    record_end(codec, section);
}

void code_known_text(struct codec *codec, const char **text) {
    code_text(codec, text);
    code_require(codec, *text, "a text is missing");
}

static void code_gap(struct codec *codec, struct gap *gap) {
    code_text(codec, &gap->program);
    code_known_text(codec, &gap->cause);
    code_u32(codec, &gap->kinds);
}

static void code_module(struct codec *codec, struct module *module) {
    code_text(codec, &module->path);
    code_text(codec, &module->build_id);
    code_u32(codec, &module->functions);
    code_u32(codec, &module->probed);
    code_text(codec, &module->name);
}

static void code_function(struct codec *codec, struct function *function) {
    code_text(codec, &function->symbol);
    code_text(codec, &function->file);
    code_text(codec, &function->skipped);
    code_u64(codec, &function->address);
    code_index(codec, &function->module, codec->profile->modules.count);
    code_u32(codec, &function->line);
    code_u32(codec, &function->flags);
    code_text(codec, &function->aliases);
}

// The file has a column for each recorded metric, known by its name.
struct column {
    const char *name, *unit;
    VEC(struct figure) figures;
};

static void code_figure(struct codec *codec, struct figure *figure) {
    code_index(codec, &figure->node, codec->profile->nodes.count);
    code_u64(codec, &figure->value);
}

static void code_column(struct codec *codec, struct column *column) {
    code_known_text(codec, &column->name);
    code_known_text(codec, &column->unit);
    CODE_LIST(codec, column->figures, code_figure);
}

static struct column column_of(const struct profile *profile, enum metric metric) {
    struct column column = {.name = metric_names[metric],
                            .unit = metric_unit_names[metric_descriptions[metric].unit]};
    VEC_EACH (figure, profile->figures)
        if (figure->metric == metric)
            VEC_PUSH(column.figures, *figure);
    return column;
}

// A column that this version does not know is skipped.
static void adopt_column(struct profile *profile, const struct column *column) {
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++) {
        if (strcmp(column->name, metric_names[metric]) != 0)
            continue;
        profile->recorded_metrics |= 1u << metric;
        VEC_EACH (figure, column->figures)
            profile_add_figure(profile, figure->node, metric, figure->value);
    }
}

static void code_metrics(struct codec *codec, struct profile *profile) {
    VEC(struct column) columns = {0};
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        if (!codec->reading && profile_has_metric(profile, metric))
            VEC_PUSH(columns, column_of(profile, metric));
    CODE_SECTION(codec, "metrics", columns, code_column);
    VEC_EACH (column, columns) {
        if (codec->reading && !codec->fault)
            adopt_column(profile, column);
        VEC_FREE(column->figures);
    }
    VEC_FREE(columns);
}

static void code_location(struct codec *codec, struct location *location) {
    code_text(codec, &location->file);
    code_text(codec, &location->inlined);
    code_u64(codec, &location->address);
    code_index(codec, &location->function, codec->profile->functions.count);
    code_u32(codec, &location->line);
}

static void code_sample_row(struct codec *codec, struct sample_row *row) {
    const struct profile *profile = codec->profile;
    code_index(codec, &row->node, profile->nodes.count);
    code_index(codec, &row->location, profile->locations.count);
    code_index_or_none(codec, &row->caller, (size_t)(row - profile->sample_rows.items));
    code_u64(codec, &row->samples);
    code_u64(codec, &row->cpu_ns);
    code_u64(codec, &row->waiting_ns);
}

static void code_time_slice(struct codec *codec, struct time_slice *slice) {
    code_index(codec, &slice->node, codec->profile->nodes.count);
    code_u64(codec, &slice->start_ns);
    code_u64(codec, &slice->end_ns);
    code_require(codec, slice->start_ns <= slice->end_ns, "a slice ends before it starts");
    code_u64(codec, &slice->samples);
    code_u64(codec, &slice->cpu_ns);
    code_u64(codec, &slice->waiting_ns);
}

static void code_process(struct codec *codec, struct process *process) {
    code_text(codec, &process->name);
    code_text(codec, &process->command);
    code_text(codec, &process->host);
    code_u32(codec, &process->pid);
    code_u32(codec, &process->parent_pid);
    code_u64(codec, &process->start_ns);
    code_u64(codec, &process->end_ns);
    code_text(codec, &process->title);
    code_u64(codec, &process->peak_resident_bytes);
    code_bool(codec, &process->is_exec);
}

static void code_thread(struct codec *codec, struct thread *thread) {
    const struct profile *profile = codec->profile;
    code_text(codec, &thread->type);
    code_i64(codec, &thread->id);
    code_index(codec, &thread->process, profile->processes.count);
    code_u32(codec, &thread->tid);
    code_index_or_none(codec, &thread->root, profile->nodes.count);
    code_require(codec, thread->root == NONE || profile->nodes.items[thread->root].parent == NONE,
                 "a thread's root has a parent");
    code_u32(codec, &thread->summed);
    code_u64(codec, &thread->start_ns);
    code_u64(codec, &thread->end_ns);
    for (size_t state = 0; state < OS_STATES; state++)
        code_u64(codec, &thread->os_ns[state]);
    code_u64(codec, &thread->unobserved_ns);
}

static void code_wait(struct codec *codec, struct wait *wait) {
    code_index(codec, &wait->node, codec->profile->nodes.count);
    code_index(codec, &wait->state, OS_STATES);
    code_u64(codec, &wait->ns);
}

static void code_latency(struct codec *codec, struct latency *latency) {
    code_index(codec, &latency->function, codec->profile->functions.count);
    code_histogram(codec, &latency->ns);
}

static void code_slow_call(struct codec *codec, struct slow_call *call) {
    code_index(codec, &call->node, codec->profile->nodes.count);
    code_index_or_none(codec, &call->thread, codec->profile->threads.count);
    code_u64(codec, &call->start_ns);
    code_u64(codec, &call->ns);
    code_u32(codec, &call->detail);
    code_require(codec, call->detail <= codec->profile->calls.details.count,
                 "an index is out of range");
    code_bool(codec, &call->unfinished);
}

static void code_boot_phase(struct codec *codec, struct boot_phase *phase) {
    code_known_text(codec, &phase->phase);
    code_index_or_none(codec, &phase->module, codec->profile->modules.count);
    code_u64(codec, &phase->start_ns);
    code_u64(codec, &phase->ns);
}

static void code_line_sample(struct codec *codec, struct line_sample *line) {
    code_text(codec, &line->file);
    code_text(codec, &line->inlined);
    code_index(codec, &line->function, codec->profile->functions.count);
    code_u32(codec, &line->line);
    code_u64(codec, &line->samples);
    code_u64(codec, &line->ns);
}

static void code_source(struct codec *codec, struct source *source) {
    code_known_text(codec, &source->name);
    code_text(codec, &source->host);
    code_u64(codec, &source->wall_ns);
    code_u64(codec, &source->cpu_ns);
    code_u64(codec, &source->calls);
}

static void code_spread(struct codec *codec, struct spread *spread) {
    code_index(codec, &spread->function, codec->profile->functions.count);
    code_u32(codec, &spread->sources);
    code_index(codec, &spread->most_source, codec->profile->sources.count);
    code_u64(codec, &spread->sum_ns);
    code_u64(codec, &spread->least_ns);
    code_u64(codec, &spread->most_ns);
}

// A table comes after those that it refers to.
void code_sections(struct codec *codec) {
    struct profile *profile = codec->profile;
    code_run(codec, profile);
    CODE_SECTION(codec, "notes", profile->notes, code_known_text);
    CODE_SECTION(codec, "gaps", profile->gaps, code_gap);
    CODE_SECTION(codec, "modules", profile->modules, code_module);
    CODE_SECTION(codec, "functions", profile->functions, code_function);
    code_node_section(codec);
    code_metrics(codec, profile);
    CODE_SECTION(codec, "locations", profile->locations, code_location);
    CODE_SECTION(codec, "samples", profile->sample_rows, code_sample_row);
    CODE_SECTION(codec, "slices", profile->slices, code_time_slice);
    CODE_SECTION(codec, "processes", profile->processes, code_process);
    CODE_SECTION(codec, "threads", profile->threads, code_thread);
    CODE_SECTION(codec, "waits", profile->waits, code_wait);
    CODE_SECTION(codec, "latencies", profile->latencies, code_latency);
    code_call_sections(codec);
    CODE_SECTION(codec, "slowest", profile->slowest, code_slow_call);
    CODE_SECTION(codec, "boot", profile->boot, code_boot_phase);
    CODE_SECTION(codec, "lines", profile->lines, code_line_sample);
    CODE_SECTION(codec, "sources", profile->sources, code_source);
    CODE_SECTION(codec, "spreads", profile->spreads, code_spread);
    code_meter_sections(codec);
    code_heap_sections(codec);
    code_lock_sections(codec);
}
