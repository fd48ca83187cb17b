// Callgrind's format, for KCachegrind and callgrind_annotate: functions and the calls between them.
#include "view/escape.h"
#include "view/export/export.h"

#include <inttypes.h>

enum name_kind { OBJECT, SOURCE, FUNCTION };

struct callgrind {
    const struct export *export;
    struct map numbers;
};

static void write_text(FILE *out, const char *before, const char *raw) {
    char *text = text_printable(raw && *raw ? raw : "???");
    fprintf(out, "%s%s\n", before, text);
    free(text);
}

// A name is spelt out once, and from then on goes by its number. Equal strings of a profile are
// one pointer.
static void write_name(struct callgrind *callgrind, const char *key, enum name_kind kind,
                       const char *name) {
    FILE *out = callgrind->export->out;
    uint32_t *number = map_at(&callgrind->numbers, kind, (uintptr_t)name);
    bool known = *number != NONE;
    if (!known)
        *number = (uint32_t)callgrind->numbers.count;
    fprintf(out, "%s=(%u)", key, *number);
    if (known)
        putc('\n', out);
    else
        write_text(out, " ", name);
}

// Returns the function's line.
static uint32_t write_place(struct callgrind *callgrind, uint32_t frame, bool as_callee) {
    const struct analysis *analysis = callgrind->export->analysis;
    const struct function *function = frame_function(analysis, frame);
    const char *object = function ? analysis->profile->modules.items[function->module].path : NULL;
    write_name(callgrind, as_callee ? "cob" : "ob", OBJECT, object);
    write_name(callgrind, as_callee ? "cfi" : "fl", SOURCE, function ? function->file : NULL);
    write_name(callgrind, as_callee ? "cfn" : "fn", FUNCTION,
               export_name(callgrind->export, frame));
    return function ? function->line : 0;
}

#define EACH_SPARSE_METRIC(metric, analysis)                                                       \
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)                     \
        if (profile_has_metric((analysis)->profile, metric))

static void write_figures(const struct export *export, const uint64_t figures[METRICS]) {
    fprintf(export->out, " %" PRIu64 " %" PRIu64, figures[METRIC_TIME], figures[METRIC_CPU]);
    EACH_SPARSE_METRIC(metric, export->analysis)
    fprintf(export->out, " %" PRIu64, figures[metric]);
    putc('\n', export->out);
}

static void write_own_cost(struct callgrind *callgrind, uint32_t frame, const struct cost *cost) {
    putc('\n', callgrind->export->out);
    fprintf(callgrind->export->out, "%u", write_place(callgrind, frame, false));
    write_figures(callgrind->export, cost->self);
}

// Readers take the cost of no calls for the caller's own, so an unknown count must be at least 1.
static uint64_t calls_to_write(const struct analysis *analysis, const struct edge *edge) {
    bool unknown = !cost_calls_known(analysis, &edge->cost, edge->callee);
    return unknown && analysis->profile->sample_sources && edge->cost.total_ns ? 1
                                                                               : edge->cost.calls;
}

// Readers take a function's total to be the sum of the calls to it, so its calls to itself, whose
// time the others hold already, carry none.
static void write_edge(struct callgrind *callgrind, const struct edge *edge, uint32_t caller) {
    FILE *out = callgrind->export->out;
    struct cost cost = edge->caller == edge->callee ? (struct cost){0} : edge->cost;
    putc('\n', out);
    uint32_t line = write_place(callgrind, caller, false);
    uint32_t target = write_place(callgrind, edge->callee, true);
    fprintf(out, "calls=%" PRIu64 " %u\n%u", calls_to_write(callgrind->export->analysis, edge),
            target, line);
    write_figures(callgrind->export, cost.total);
}

static void write_heading(const struct export *export) {
    const struct analysis *analysis = export->analysis;
    FILE *out = export->out;
    fputs("# callgrind format\nversion: 1\ncreator: tare-" TARE_VERSION "\n", out);
    write_text(out, "cmd: ", analysis->profile->command);
    notes_t notes = export_notes(analysis);
    if (analysis->profile->sample_sources &&
        (analysis->all.uncounted || analysis->profile->uncounted))
        NOTE(&notes, "Calls that only samples found have no count, and are written as 1.");
    VEC_EACH (note, notes)
        write_text(out, "desc: Note: ", *note);
    notes_free(&notes);
    fputs("positions: line\n"
          "event: ns : Time in nanoseconds\n"
          "event: cpu_ns : Time on a CPU in nanoseconds\n"
          "events: ns cpu_ns",
          out);
    EACH_SPARSE_METRIC(metric, analysis)
    fprintf(out, " %s", metric_descriptions[metric].sample_type);
    fputs("\nsummary:", out);
    write_figures(export, analysis->all.self);
}

static void write_callgrind(struct export *export) {
    const struct analysis *analysis = export->analysis;
    const struct function_figures *functions = analysis->functions;
    struct callgrind callgrind = {.export = export};
    uint32_t outside = frame_of(analysis, analysis->tree.nodes.items);
    write_heading(export);
    VEC_EACH (node, analysis->tree.nodes) {
        const struct cost cost = node_cost(node);
        if (node->function == NONE)
            write_own_cost(&callgrind, frame_of(analysis, node), &cost);
    }
    for (uint32_t function = 0; function < analysis->profile->functions.count; function++)
        if (functions[function].listed)
            write_own_cost(&callgrind, function, &functions[function].cost);
    VEC_EACH (edge, analysis->edges) {
        bool shown = edge->caller != NONE && functions[edge->caller].listed;
        if (calls_to_write(analysis, edge) && functions[edge->callee].listed)
            write_edge(&callgrind, edge, shown ? edge->caller : outside);
    }
    map_free(&callgrind.numbers);
}

const struct export_format callgrind_format = {.lacks = export_lacks_calls,
                                               .write = write_callgrind};
