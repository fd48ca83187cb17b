// Prometheus's text format. A program's own names go into labels, where any text is allowed, so the
// metrics' names are the same for every profile.
#include "names/names.h"
#include "view/escape.h"
#include "view/export/export.h"

#include <stdarg.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 100,
    LONGEST_PATH = 500,
    // Buckets end just below each power of two, where tare's own do, so their counts are exact.
    FIRST_TIME_POWER = 7,
    LAST_POWER = 40,
};

enum unit { PLAIN, NANOSECONDS };

struct series {
    char *labels;
    long double value; // exact for every 64-bit integer
};

struct prometheus {
    const struct export *export;
    const struct profile *profile;
    char *identity;            // labels that keep apart the recordings which one exporter serves
    VEC(struct series) series; // of the family being gathered
    struct map index;
};

static void write_label_value(FILE *out, const char *raw) {
    char *text = text_printable(raw ? raw : "");
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            putc('\\', out);
        putc(*at, out);
    }
    free(text);
}

// Takes keys and raw values in turn, then NULL. To be freed.
__attribute__((sentinel)) static char *labels_of(const char *key, ...) {
    char *labels = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&labels, &size);
    va_list rest;
    va_start(rest, key);
    for (; key; key = va_arg(rest, const char *)) {
        fprintf(out, ",%s=\"", key);
        write_label_value(out, va_arg(rest, const char *));
        putc('"', out);
    }
    va_end(rest);
    fclose(out);
    return labels;
}

// A series may stand only once, so those with the same labels are summed. Takes over `labels`.
static void gather(struct prometheus *prometheus, char *labels, long double value) {
    uint32_t *index = map_at(&prometheus->index, text_hash(labels), strlen(labels));
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(prometheus->series, (struct series){labels, 0});
    else
        free(labels);
    prometheus->series.items[*index].value += value;
}

static struct word number_text(long double value, enum unit unit) {
    struct word word;
    snprintf(word.text, sizeof word.text, "%.*Lf", unit == NANOSECONDS ? 9 : 0,
             unit == NANOSECONDS ? value / 1e9L : value);
    return word;
}

static void write_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP tare_%s %s\n# TYPE tare_%s %s\n", name, help, name, type);
}

// Writes what was gathered. The name gives the type and the unit, by Prometheus's conventions.
static void write_family(struct prometheus *prometheus, const char *name, const char *help) {
    FILE *out = prometheus->export->out;
    enum unit unit = strstr(name, "seconds") ? NANOSECONDS : PLAIN;
    if (prometheus->series.count)
        write_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    VEC_EACH (series, prometheus->series) {
        fprintf(out, "tare_%s{%s%s} %s\n", name, prometheus->identity + 1, series->labels,
                number_text(series->value, unit).text);
        free(series->labels);
    }
    VEC_FREE(prometheus->series);
    map_free(&prometheus->index);
}

static void write_single(struct prometheus *prometheus, const char *name, uint64_t value,
                         const char *help) {
    gather(prometheus, zeroed(1, 1), value);
    write_family(prometheus, name, help);
}

static void write_recording(struct prometheus *prometheus) {
    const struct profile *profile = prometheus->profile;
    write_single(prometheus, "live", profile->live != NULL, "Whether the recording goes on.");
    write_single(prometheus, "wall_seconds_total", profile->wall_ns, "Length of the recording.");
    write_single(prometheus, "overhead_seconds_total", prometheus->export->analysis->overhead_ns,
                 "Cost of the probes, which the other times leave out.");
    write_single(prometheus, "lost_events_total", profile->lost_events, "Events not recorded.");
}

static int largest_first(const void *first, const void *second) {
    const struct series *a = first, *b = second;
    return a->value == b->value ? strcmp(a->labels, b->labels) : a->value > b->value ? -1 : 1;
}

static void write_functions(struct prometheus *prometheus, enum metric metric, bool with_callees,
                            const char *name, const char *help) {
    const struct analysis *analysis = prometheus->export->analysis;
    const struct profile *profile = prometheus->profile;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function_figures *function = &analysis->functions[i];
        const char *module = module_name(profile, profile->functions.items[i].module);
        if (function->listed &&
            (metric != METRIC_CALLS || cost_calls_known(analysis, &function->cost, i) ||
             !profile->sample_sources))
            gather(
                prometheus,
                labels_of("function", export_name(prometheus->export, i), "module", module, NULL),
                (with_callees ? function->cost.total : function->cost.self)[metric]);
    }
    VEC_SORT(prometheus->series, largest_first);
    while (prometheus->series.count > MOST_FUNCTIONS)
        free(prometheus->series.items[--prometheus->series.count].labels);
    write_family(prometheus, name, help);
}

static void write_sparse_metric(struct prometheus *prometheus, enum metric metric) {
    static const char *const units[] = {
        [UNIT_COUNT] = "", [UNIT_NANOSECONDS] = "_seconds", [UNIT_BYTES] = "_bytes"};
    const struct metric_description *description = &metric_descriptions[metric];
    char *name = text_of("function_%s%s%s", metric_names[metric], units[description->unit],
                         metric_is_level(metric) ? "" : "_total");
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    char *help = text_of("The functions with the most %s.", description->title);
    write_functions(prometheus, metric, false, name, help);
    free(help);
    free(name);
}

static void write_threads(struct prometheus *prometheus) {
    const struct profile *profile = prometheus->profile;
    VEC_EACH (thread, profile->threads)
        for (int state = 0; state < OS_STATES; state++)
            if (thread->os_ns[state])
                gather(prometheus,
                       labels_of("thread", thread->type, "state", os_state_names[state], NULL),
                       thread->os_ns[state]);
    write_family(prometheus, "thread_seconds_total", "Threads' time as the kernel saw it.");
    VEC_EACH (state, profile->meters.states) {
        const char *type = profile->threads.items[state->thread].type;
        gather(prometheus, labels_of("thread", type, "state", state->name, NULL), state->ns);
    }
    write_family(prometheus, "state_seconds_total", "Threads' time in each TARE_STATE.");
}

static void write_scopes(struct prometheus *prometheus) {
    const struct meters *meters = &prometheus->profile->meters;
    const struct scope *scopes = meters->scopes.items;
    size_t count = meters->scopes.count;
    char **paths = zeroed(count, sizeof *paths);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = scopes[i].parent;
        paths[i] = parent == NONE ? text_of("%s", scopes[i].name)
                                  : text_of("%.*s/%s", LONGEST_PATH, paths[parent], scopes[i].name);
        gather(prometheus, labels_of("path", paths[i], NULL), scopes[i].calls);
    }
    write_family(prometheus, "scope_calls_total", "Runs of each scope, phase and pause.");
    for (size_t i = 0; i < count; i++) {
        gather(prometheus, labels_of("path", paths[i], NULL), scopes[i].total_ns);
        free(paths[i]);
    }
    write_family(prometheus, "scope_seconds_total", "Time in each scope, phase and pause.");
    free(paths);
}

static void write_levels(struct prometheus *prometheus) {
    const struct meters *meters = &prometheus->profile->meters;
    VEC_EACH (counter, meters->counters)
        gather(prometheus, labels_of("name", counter->name, NULL), counter->value);
    write_family(prometheus, "events_total", "Each TARE_COUNT.");
    VEC_EACH (gauge, meters->gauges)
        gather(prometheus, labels_of("name", gauge->name, NULL), gauge->last);
    write_family(prometheus, "level", "The last value of each TARE_GAUGE.");
    VEC_EACH (gauge, meters->gauges)
        gather(prometheus, labels_of("name", gauge->name, NULL), gauge->max);
    write_family(prometheus, "level_peak", "The highest value of each TARE_GAUGE.");
    VEC_EACH (row, meters->utilization) {
        struct word window = number_text(row->window_ns, NANOSECONDS);
        gather(prometheus, labels_of("window", window.text, NULL), row->paused_ns);
    }
    write_family(prometheus, "worst_window_paused_seconds",
                 "The most that pauses filled of any window of this many seconds.");
}

static void write_histogram(const struct prometheus *prometheus, const char *name,
                            const char *labels, const struct histogram *histogram) {
    FILE *out = prometheus->export->out;
    enum unit unit = strstr(name, "seconds") ? NANOSECONDS : PLAIN;
    char *all = text_of("%s%s", prometheus->identity + 1, labels);
    uint64_t below = 0;
    size_t next = 0;
    for (int power = unit == NANOSECONDS ? FIRST_TIME_POWER : 0; power <= LAST_POWER; power++) {
        uint64_t bound = ((uint64_t)1 << power) - 1;
        const struct bucket *buckets = histogram->buckets.items;
        while (next < histogram->buckets.count && buckets[next].index <= histogram_bucket(bound))
            below += buckets[next++].count;
        fprintf(out, "tare_%s_bucket{%s,le=\"%s\"} %s\n", name, all, number_text(bound, unit).text,
                number_text(below, PLAIN).text);
    }
    struct word count = number_text(histogram->count, PLAIN);
    fprintf(out, "tare_%s_bucket{%s,le=\"+Inf\"} %s\n", name, all, count.text);
    fprintf(out, "tare_%s_sum{%s} %s\n", name, all, number_text(histogram->sum, unit).text);
    fprintf(out, "tare_%s_count{%s} %s\n", name, all, count.text);
    free(all);
}

// Those of one name are merged, for a series may stand only once.
static void write_histograms(const struct prometheus *prometheus, const struct distribution *rows,
                             size_t count, const char *name, const char *help) {
    VEC(struct distribution) merged = {0};
    struct map index = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t *slot = map_at(&index, text_hash(rows[i].name), strlen(rows[i].name));
        struct distribution *sum =
            ROW_AT(slot, merged, (struct distribution){.name = rows[i].name});
        histogram_merge(&sum->values, &rows[i].values);
    }
    if (count)
        write_heading(prometheus->export->out, name, "histogram", help);
    VEC_EACH (row, merged) {
        char *labels = labels_of("name", row->name, NULL);
        write_histogram(prometheus, name, labels, &row->values);
        histogram_free(&row->values);
        free(labels);
    }
    VEC_FREE(merged);
    map_free(&index);
}

static void write_distributions(const struct prometheus *prometheus) {
    const struct meters *meters = &prometheus->profile->meters;
    write_histograms(prometheus, meters->histograms.items, meters->histograms.count, "values",
                     "Each TARE_RECORD.");
    write_histograms(prometheus, meters->pauses.items, meters->pauses.count, "pause_seconds",
                     "The lengths of each TARE_PAUSE.");
    VEC(struct distribution) calls = {0};
    VEC_EACH (latency, prometheus->profile->latencies)
        if (prometheus->export->analysis->functions[latency->function].listed)
            VEC_PUSH(calls, (struct distribution){
                                export_name(prometheus->export, latency->function), latency->ns});
    write_histograms(prometheus, calls.items, calls.count, "call_seconds",
                     "The calls of each function chosen with --time.");
    VEC_FREE(calls);
}

static void write_prometheus(struct export *export) {
    const struct profile *profile = export->analysis->profile;
    struct process first =
        profile->processes.count ? *profile->processes.items : (struct process){0};
    struct prometheus prometheus = {
        .export = export,
        .profile = profile,
        .identity =
            labels_of("program", first.name, "pid", number_text(first.pid, PLAIN).text, NULL),
    };
    write_recording(&prometheus);
    if (!profile->uncounted)
        write_functions(&prometheus, METRIC_CALLS, false, "function_calls_total",
                        "Calls of the most called functions.");
    write_functions(&prometheus, METRIC_TIME, false, "function_self_seconds_total",
                    "Time in the costliest functions, without their callees.");
    write_functions(&prometheus, METRIC_TIME, true, "function_seconds_total",
                    "Time in the costliest functions, with their callees.");
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        if (profile_has_metric(profile, metric))
            write_sparse_metric(&prometheus, metric);
    write_threads(&prometheus);
    write_scopes(&prometheus);
    write_levels(&prometheus);
    write_distributions(&prometheus);
    free(prometheus.identity);
}

const struct export_format prometheus_format = {.write = write_prometheus};
