#include "names/names.h"
#include "view/page_data/page_data.h"

#include <inttypes.h>

// JavaScript's numbers are exact only up to 2^53, and a program's own values may be larger.
static json_t *signed_digits(int64_t value) {
    return json_sprintf("%" PRId64, value);
}

static void append_to(json_t *threads, uint32_t thread, const char *list, json_t *item) {
    json_array_append_new(json_object_get(json_array_get(threads, thread), list), item);
}

json_t *page_threads(const struct profile *profile) {
    json_t *threads = json_array();
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        json_array_append_new(threads, json_pack("{so si s[] s[] s[]}", "name",
                                                 page_text_owned(export_thread_name(profile, i)),
                                                 "process", (int)profile->threads.items[i].process,
                                                 "kernel", "declared", "spans"));
        for (int state = 0; state < OS_STATES; state++)
            append_to(threads, i, "kernel",
                      json_pack("[so]", os_state_names[state],
                                json_unsigned(profile->threads.items[i].os_ns[state])));
    }
    VEC_EACH (state, profile->meters.states)
        append_to(threads, state->thread, "declared",
                  json_pack("[oo]", page_text(state->name), json_unsigned(state->ns)));
    VEC_EACH (span, profile->meters.timeline)
        append_to(threads, span->thread, "spans",
                  json_pack("[oboo]", page_text(span->name), span->kind == SPAN_STATE,
                            json_unsigned(span->start_ns), json_unsigned(span->ns)));
    return threads;
}

static json_t *scope_of(const struct scope *scope) {
    json_t *row = json_pack("{so si sb}", "name", page_text(scope->name), "parent",
                            (int)scope->parent, "phase", scope->kind == SPAN_PHASE);
    json_set_number(row, "calls", scope->calls);
    json_set_number(row, "total_ns", scope->total_ns);
    json_set_number(row, "max_ns", scope->max_ns);
    json_set_number(row, "user_ns", scope->user_ns);
    json_set_number(row, "system_ns", scope->system_ns);
    return row;
}

static json_t *mark(const char *label, uint64_t value) {
    return json_pack("[so]", label, json_sprintf("%" PRIu64, value));
}

static json_t *distribution_of(const char *name, const char *kind, const struct histogram *values) {
    json_t *marks = json_pack(
        "[ooooo]", mark("min", values->min), mark("p50", histogram_percentile(values, 50)),
        mark("p90", histogram_percentile(values, 90)),
        mark("p99", histogram_percentile(values, 99)), mark("max", values->max));
    json_t *buckets =
        PAGE_LIST(bucket, values->buckets,
                  json_pack("[ooo]", json_unsigned(histogram_bucket_low(bucket->index)),
                            json_unsigned(histogram_bucket_high(bucket->index)),
                            json_unsigned(bucket->count)));
    return json_pack("{so ss so so so}", "name", page_text(name), "kind", kind, "count",
                     json_unsigned(values->count), "marks", marks, "buckets", buckets);
}

static json_t *distributions_of(const struct export *export) {
    const struct profile *profile = export->analysis->profile;
    json_t *list = json_array();
    VEC_EACH (row, profile->latencies)
        if (export->analysis->functions[row->function].listed)
            json_array_append_new(
                list, distribution_of(export_name(export, row->function), "latency", &row->ns));
    VEC_EACH (row, profile->meters.pauses)
        json_array_append_new(list, distribution_of(row->name, "pause", &row->values));
    VEC_EACH (row, profile->meters.histograms)
        json_array_append_new(list, distribution_of(row->name, "value", &row->values));
    return list;
}

static json_t *boot_step_of(const struct profile *profile, const struct boot_phase *step) {
    return json_pack("[oooo]", page_text(step->phase),
                     page_text(step->module == NONE ? NULL : module_name(profile, step->module)),
                     json_unsigned(step->start_ns), json_unsigned(step->ns));
}

json_t *page_meters(const struct export *export) {
    const struct profile *profile = export->analysis->profile;
    const struct meters *meters = &profile->meters;
    json_t *all = json_object();
    json_set_number(all, "dropped_spans", meters->dropped_spans);
    json_object_set_new(all, "scopes", PAGE_LIST(scope, meters->scopes, scope_of(scope)));
    json_object_set_new(
        all, "counters",
        PAGE_LIST(row, meters->counters,
                  json_pack("[oo]", page_text(row->name), signed_digits(row->value))));
    json_object_set_new(all, "gauges",
                        PAGE_LIST(row, meters->gauges,
                                  json_pack("[ooo]", page_text(row->name), signed_digits(row->last),
                                            signed_digits(row->max))));
    json_object_set_new(all, "distributions", distributions_of(export));
    json_object_set_new(
        all, "utilization",
        PAGE_LIST(row, meters->utilization,
                  json_pack("[of]", json_unsigned(row->window_ns), utilization_share(row))));
    json_object_set_new(all, "boot", PAGE_LIST(step, profile->boot, boot_step_of(profile, step)));
    return all;
}
