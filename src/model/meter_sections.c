// The meters' part of the file. As in sections.c, new fields go at a record's end.
#include "model/sections.h"

static void code_scope(struct codec *codec, struct scope *scope) {
    code_known_text(codec, &scope->name);
    code_index_or_none(codec, &scope->parent,
                       (size_t)(scope - codec->profile->meters.scopes.items));
    code_index(codec, &scope->kind, SPAN_STATE);
    code_u64(codec, &scope->calls);
    code_u64(codec, &scope->total_ns);
    code_u64(codec, &scope->max_ns);
    code_u64(codec, &scope->user_ns);
    code_u64(codec, &scope->system_ns);
}

static void code_phase_run(struct codec *codec, struct phase_run *run) {
    code_known_text(codec, &run->name);
    code_index_or_none(codec, &run->parent,
                       (size_t)(run - codec->profile->meters.phase_runs.items));
    code_u64(codec, &run->start_ns);
    code_u64(codec, &run->ns);
    code_u64(codec, &run->user_ns);
    code_u64(codec, &run->system_ns);
}

static void code_counter(struct codec *codec, struct counter *counter) {
    code_known_text(codec, &counter->name);
    code_i64(codec, &counter->value);
}

static void code_gauge(struct codec *codec, struct gauge *gauge) {
    code_known_text(codec, &gauge->name);
    code_i64(codec, &gauge->last);
    code_i64(codec, &gauge->max);
}

static void code_distribution(struct codec *codec, struct distribution *distribution) {
    code_known_text(codec, &distribution->name);
    code_histogram(codec, &distribution->values);
}

static void code_utilization(struct codec *codec, struct utilization *row) {
    code_u64(codec, &row->window_ns);
    code_u64(codec, &row->paused_ns);
    code_u64(codec, &row->start_ns);
}

static void code_state(struct codec *codec, struct thread_state *state) {
    code_known_text(codec, &state->name);
    code_index(codec, &state->thread, codec->profile->threads.count);
    code_u64(codec, &state->ns);
    code_u64(codec, &state->entries);
}

static void code_span(struct codec *codec, struct span *span) {
    code_known_text(codec, &span->name);
    code_index(codec, &span->kind, SPAN_KINDS);
    code_index(codec, &span->thread, codec->profile->threads.count);
    code_u64(codec, &span->start_ns);
    code_u64(codec, &span->ns);
}

static void code_timeline(struct codec *codec, struct meters *meters) {
    if (!codec->reading && !meters->timeline.count && !meters->dropped_spans)
        return;
    size_t section = section_begin(codec, "timeline");
    CODE_LIST(codec, meters->timeline, code_span);
    code_u64(codec, &meters->dropped_spans);
    record_end(codec, section);
}

void code_meter_sections(struct codec *codec) {
    struct meters *meters = &codec->profile->meters;
    CODE_SECTION(codec, "scopes", meters->scopes, code_scope);
    CODE_SECTION(codec, "phases", meters->phase_runs, code_phase_run);
    CODE_SECTION(codec, "counters", meters->counters, code_counter);
    CODE_SECTION(codec, "gauges", meters->gauges, code_gauge);
    CODE_SECTION(codec, "histograms", meters->histograms, code_distribution);
    CODE_SECTION(codec, "pauses", meters->pauses, code_distribution);
    CODE_SECTION(codec, "utilization", meters->utilization, code_utilization);
    CODE_SECTION(codec, "states", meters->states, code_state);
    code_timeline(codec, meters);
}
