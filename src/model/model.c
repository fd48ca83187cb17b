#include "model/model.h"

#include <stdarg.h>
#include <string.h>

const char *const profile_clock_names[] = {"sample", "ticks", "cpu", "user", NULL};
const char *const os_state_names[OS_STATES] = {"running", "runnable", "lock",
                                               "io",      "sleep",    "other"};
const char *const span_kind_names[SPAN_KINDS] = {"scope", "phase", "pause", "state"};

const char *const sample_source_names[] = {"events", "ptrace", "probes", NULL};
const char *const metric_unit_names[] = {"count", "nanoseconds", "bytes"};

#define METRIC_NAME(constant, name, ...) name,
const char *const metric_names[METRICS + 1] = {EACH_METRIC(METRIC_NAME) NULL};

#define METRIC_DESCRIPTION(constant, name, ...) {__VA_ARGS__},
const struct metric_description metric_descriptions[METRICS] = {EACH_METRIC(METRIC_DESCRIPTION)};

_Static_assert(METRICS <= 32, "recorded_metrics has a bit for each");

const char *profile_text(struct profile *profile, const char *text) {
    if (!text)
        return NULL;
    uint64_t hash = text_hash(text);
    for (uint64_t collisions = 0;; collisions++) {
        uint32_t *index = map_at(&profile->text_index, hash, collisions);
        if (*index == NONE)
            *index = (uint32_t)VEC_PUSH(profile->texts, text_of("%s", text));
        if (strcmp(profile->texts.items[*index], text) == 0)
            return profile->texts.items[*index];
    }
}

void profile_note(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sentence = text_of_list(format, arguments);
    va_end(arguments);
    const char *note = profile_text(profile, sentence);
    free(sentence);
    VEC_EACH (known, profile->notes)
        if (*known == note)
            return;
    VEC_PUSH(profile->notes, note);
}

void profile_add_gap(struct profile *profile, const char *program, uint32_t kinds,
                     const char *format, ...) {
    program = profile_text(profile, program);
    VEC_EACH (known, profile->gaps)
        if (known->program == program && !(kinds & ~known->kinds))
            return;
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_of_list(format, arguments);
    va_end(arguments);
    VEC_PUSH(profile->gaps, (struct gap){program, profile_text(profile, cause), kinds});
    free(cause);
}

const struct gap *profile_gap(const struct profile *profile, enum metric metric) {
    uint32_t kind = metric == METRIC_CALLS         ? GAP_CALLS
                    : metric < FIRST_SPARSE_METRIC ? 0
                    : metric < METRIC_CONTENDED    ? GAP_HEAP
                                                   : GAP_LOCKS;
    VEC_EACH (gap, profile->gaps)
        if (gap->kinds & kind)
            return gap;
    return NULL;
}

void profile_add_figure(struct profile *profile, uint32_t node, enum metric metric,
                        uint64_t value) {
    profile->recorded_metrics |= 1u << metric;
    if (value)
        VEC_PUSH(profile->figures, (struct figure){node, metric, value});
}

bool profile_has_metric(const struct profile *profile, enum metric metric) {
    if (metric == METRIC_CALLS)
        return !profile->uncounted;
    return metric < FIRST_SPARSE_METRIC || profile->recorded_metrics & 1u << metric;
}

void profile_free(struct profile *profile) {
    VEC_EACH (text, profile->texts)
        free(*text);
    VEC_EACH (latency, profile->latencies)
        histogram_free(&latency->ns);
    VEC_FREE(profile->notes);
    VEC_FREE(profile->gaps);
    VEC_FREE(profile->modules);
    VEC_FREE(profile->functions);
    VEC_FREE(profile->processes);
    VEC_FREE(profile->threads);
    VEC_FREE(profile->nodes);
    VEC_FREE(profile->figures);
    VEC_FREE(profile->locations);
    VEC_FREE(profile->sample_rows);
    VEC_FREE(profile->slices);
    VEC_FREE(profile->waits);
    VEC_FREE(profile->latencies);
    VEC_FREE(profile->slowest);
    VEC_FREE(profile->boot);
    VEC_FREE(profile->lines);
    VEC_FREE(profile->sources);
    VEC_FREE(profile->spreads);
    VEC_FREE(profile->texts);
    calls_free(&profile->calls);
    meters_free(&profile->meters);
    heap_free(&profile->heap);
    locks_free(&profile->locks);
    map_free(&profile->text_index);
    *profile = (struct profile){0};
}
