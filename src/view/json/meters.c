// Written by hand, and without the locale's decimal point, because it also runs inside programs.
#include "view/meters.h"

#include <inttypes.h>

struct json {
    FILE *out;
    bool fresh; // nothing has been written since the last bracket or key
};

static void separate(struct json *json) {
    if (!json->fresh)
        fputs(", ", json->out);
    json->fresh = false;
}

static void begin(struct json *json, char bracket) {
    separate(json);
    fputc(bracket, json->out);
    json->fresh = true;
}

static void end(struct json *json, char bracket) {
    fputc(bracket, json->out);
    json->fresh = false;
}

// Of valid UTF-8.
static unsigned next_code_point(const unsigned char **text) {
    unsigned code = *(*text)++;
    int following = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (following)
        code &= 0x3fU >> following;
    while (following--)
        code = code << 6 | (*(*text)++ & 0x3f);
    return code;
}

// In ASCII that is harmless on a terminal.
static void put_text(struct json *json, const char *raw) {
    char *valid = text_valid(raw ? raw : "?");
    separate(json);
    fputc('"', json->out);
    for (const unsigned char *text = (unsigned char *)valid; *text;) {
        unsigned code = next_code_point(&text);
        if (code == '"' || code == '\\')
            fprintf(json->out, "\\%c", code);
        else if (code >= ' ' && code <= '~')
            fputc((int)code, json->out);
        else if (code <= 0xffff)
            fprintf(json->out, "\\u%04x", code);
        else
            fprintf(json->out, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
                    0xdc00 + (code & 0x3ff));
    }
    fputc('"', json->out);
    free(valid);
}

static void put_key(struct json *json, const char *key) {
    put_text(json, key);
    fputs(": ", json->out);
    json->fresh = true;
}

static void begin_member(struct json *json, const char *key, char bracket) {
    put_key(json, key);
    begin(json, bracket);
}

static void set_text(struct json *json, const char *key, const char *text) {
    put_key(json, key);
    put_text(json, text);
}

// Returns the stream, ready for the member's value.
static FILE *member(struct json *json, const char *key) {
    put_key(json, key);
    separate(json);
    return json->out;
}

static void set_number(struct json *json, const char *key, uint64_t number) {
    fprintf(member(json, key), "%" PRIu64, number);
}

static void set_signed(struct json *json, const char *key, int64_t number) {
    fprintf(member(json, key), "%" PRId64, number);
}

static void set_path(struct json *json, const struct meters *meters, const struct scope *scope) {
    VEC(const char *) names = {0};
    for (uint32_t row = (uint32_t)(scope - meters->scopes.items); row != NONE;
         row = meters->scopes.items[row].parent)
        VEC_PUSH(names, meters->scopes.items[row].name);
    begin_member(json, "path", '[');
    while (names.count)
        put_text(json, names.items[--names.count]);
    end(json, ']');
    VEC_FREE(names);
}

static void add_scopes(struct json *json, const struct meters *meters) {
    begin_member(json, "scopes", '[');
    VEC_EACH (scope, meters->scopes) {
        begin(json, '{');
        set_path(json, meters, scope);
        set_text(json, "kind", span_kind_names[scope->kind]);
        set_number(json, "calls", scope->calls);
        set_number(json, "total_ns", scope->total_ns);
        set_number(json, "max_ns", scope->max_ns);
        set_number(json, "user_ns", scope->user_ns);
        set_number(json, "system_ns", scope->system_ns);
        end(json, '}');
    }
    end(json, ']');
}

static void add_phases(struct json *json, const struct meters *meters) {
    begin_member(json, "phases", '[');
    VEC_EACH (run, meters->phase_runs) {
        begin(json, '{');
        set_text(json, "name", run->name);
        if (run->parent == NONE)
            fputs("null", member(json, "parent"));
        else
            set_number(json, "parent", run->parent);
        set_number(json, "start_ns", run->start_ns);
        set_number(json, "ns", run->ns);
        set_number(json, "user_ns", run->user_ns);
        set_number(json, "system_ns", run->system_ns);
        end(json, '}');
    }
    end(json, ']');
}

static void add_counters(struct json *json, const struct meters *meters) {
    begin_member(json, "counters", '{');
    VEC_EACH (counter, meters->counters)
        set_signed(json, counter->name, counter->value);
    end(json, '}');
}

static void add_gauges(struct json *json, const struct meters *meters) {
    begin_member(json, "gauges", '{');
    VEC_EACH (gauge, meters->gauges) {
        begin_member(json, gauge->name, '{');
        set_signed(json, "last", gauge->last);
        set_signed(json, "max", gauge->max);
        end(json, '}');
    }
    end(json, '}');
}

struct distribution_summary distribution_summary(const struct histogram *values) {
    return (struct distribution_summary){{{"count", values->count},
                                          {"sum", values->sum},
                                          {"min", values->min},
                                          {"max", values->max},
                                          {"p50", histogram_percentile(values, 50)},
                                          {"p90", histogram_percentile(values, 90)},
                                          {"p99", histogram_percentile(values, 99)},
                                          {"p999", histogram_percentile(values, 99.9)}}};
}

static void add_distributions(struct json *json, const char *key, const struct distribution *rows,
                              size_t count) {
    begin_member(json, key, '{');
    for (size_t i = 0; i < count; i++) {
        struct distribution_summary summary = distribution_summary(&rows[i].values);
        begin_member(json, rows[i].name, '{');
        for (size_t at = 0; at < COUNT_OF(summary.figures); at++)
            set_number(json, summary.figures[at].name, summary.figures[at].value);
        end(json, '}');
    }
    end(json, '}');
}

static void add_utilization(struct json *json, const struct meters *meters) {
    enum { MILLION = 1000000 };
    begin_member(json, "mmu", '[');
    VEC_EACH (row, meters->utilization) {
        unsigned millionths = (unsigned)(utilization_share(row) * MILLION);
        begin(json, '{');
        set_number(json, "window_ns", row->window_ns);
        fprintf(member(json, "utilization"), "%u.%06u", millionths / MILLION, millionths % MILLION);
        set_number(json, "start_ns", row->start_ns);
        end(json, '}');
    }
    end(json, ']');
}

static void set_identity(struct json *json, const struct profile *profile,
                         const struct thread *thread) {
    set_text(json, "type", thread->type);
    set_signed(json, "id", thread->id);
    set_number(json, "tid", thread->tid);
    set_number(json, "pid", profile->processes.items[thread->process].pid);
    if (thread->summed)
        set_number(json, "summed", thread->summed);
}

static void set_kernel_states(struct json *json, const struct thread *thread) {
    set_number(json, "unobserved_ns", thread->unobserved_ns);
    begin_member(json, "os_ns", '{');
    for (size_t state = 0; state < OS_STATES; state++)
        set_number(json, os_state_names[state], thread->os_ns[state]);
    end(json, '}');
}

static void add_threads(struct json *json, const struct profile *profile, bool with_kernel) {
    // Each thread's states as a list, whose links are a row plus one.
    const struct thread_state *states = profile->meters.states.items;
    size_t *first = zeroed(profile->threads.count, sizeof *first);
    size_t *next = zeroed(profile->meters.states.count, sizeof *next);
    for (size_t row = profile->meters.states.count; row--;) {
        next[row] = first[states[row].thread];
        first[states[row].thread] = row + 1;
    }
    begin_member(json, "threads", '[');
    VEC_EACH (thread, profile->threads) {
        begin(json, '{');
        set_identity(json, profile, thread);
        if (with_kernel)
            set_kernel_states(json, thread);
        begin_member(json, "states", '{');
        for (size_t link = first[thread - profile->threads.items]; link; link = next[link - 1]) {
            begin_member(json, states[link - 1].name, '{');
            set_number(json, "ns", states[link - 1].ns);
            set_number(json, "entries", states[link - 1].entries);
            end(json, '}');
        }
        end(json, '}');
        end(json, '}');
    }
    end(json, ']');
    free(first);
    free(next);
}

static void add_meters(struct json *json, const struct meters *meters, unsigned groups) {
    if (groups & TARE_SCOPES && meters->scopes.count)
        add_scopes(json, meters);
    if (groups & TARE_SCOPES && meters->phase_runs.count)
        add_phases(json, meters);
    if (groups & TARE_PAUSES && meters->pauses.count)
        add_distributions(json, "pauses", meters->pauses.items, meters->pauses.count);
    if (groups & TARE_PAUSES && meters->utilization.count)
        add_utilization(json, meters);
    if (groups & TARE_COUNTERS && meters->counters.count)
        add_counters(json, meters);
    if (groups & TARE_GAUGES && meters->gauges.count)
        add_gauges(json, meters);
    if (groups & TARE_HISTOGRAMS && meters->histograms.count)
        add_distributions(json, "histograms", meters->histograms.items, meters->histograms.count);
}

void print_meters_json(FILE *out, const struct profile *profile) {
    struct json json = {out, false};
    const struct meters *meters = &profile->meters;
    add_threads(&json, profile, true);
    add_meters(&json, meters, TARE_ALL);
    if (meters->timeline.count || meters->dropped_spans) {
        begin_member(&json, "timeline", '{');
        set_number(&json, "kept", meters->timeline.count);
        set_number(&json, "dropped", meters->dropped_spans);
        end(&json, '}');
    }
}

void print_meters_line(FILE *out, const struct profile *profile, unsigned groups) {
    struct json json = {out, true};
    begin(&json, '{');
    set_text(&json, "command", profile->command);
    set_text(&json, "host", profile->processes.items[0].host);
    set_number(&json, "pid", profile->processes.items[0].pid);
    set_number(&json, "started_unix_ns", profile->started_unix_ns);
    set_number(&json, "wall_ns", profile->wall_ns);
    set_number(&json, "lost_events", profile->lost_events);
    begin_member(&json, "notes", '[');
    VEC_EACH (note, profile->notes)
        put_text(&json, *note);
    end(&json, ']');
    if (groups & TARE_STATES && profile->meters.states.count)
        add_threads(&json, profile, false);
    add_meters(&json, &profile->meters, groups);
    fputs("}\n", out);
}
