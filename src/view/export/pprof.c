// pprof's gzipped protocol buffer. The field numbers are those of its profile.proto.
#include "base/file.h"
#include "view/escape.h"
#include "view/export/export.h"

#include <string.h>
#include <zlib.h>

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION };
enum { COMMENT = 13, DEFAULT_SAMPLE_TYPE };
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ID = 1 };
enum { MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
enum { GZIP_WINDOW = 16 + MAX_WBITS, ZLIB_MEMORY_LEVEL = 8, CHUNK = 1 << 16 };

struct pprof {
    struct export *export;
    z_stream zlib;
    bytes_t pending; // whole fields of the outermost message, not yet compressed
    struct map strings;
    VEC(enum metric) columns;
};

static void put_varint(bytes_t *message, uint64_t value) {
    for (; value > 0x7f; value >>= 7)
        VEC_PUSH(*message, (uint8_t)(value | 0x80));
    VEC_PUSH(*message, (uint8_t)value);
}

static void put_number(bytes_t *message, unsigned field, uint64_t value) {
    put_varint(message, field << 3 | WIRE_NUMBER);
    put_varint(message, value);
}

static void put_bytes(bytes_t *message, unsigned field, const void *bytes, size_t size) {
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, size);
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(*message, ((const uint8_t *)bytes)[i]);
}

// Frees the inner message.
static void put_message(bytes_t *message, unsigned field, bytes_t *inner) {
    put_bytes(message, field, inner->items, inner->count);
    VEC_FREE(*inner);
}

// Fields may come in any order, so each string joins the table as it is first used.
static void put_text(struct pprof *pprof, bytes_t *message, unsigned field, const char *raw) {
    char *text = text_printable(raw ? raw : "");
    uint32_t *index = map_at(&pprof->strings, text_hash(text), strlen(text));
    if (*index == NONE) {
        *index = (uint32_t)pprof->strings.count - 1;
        put_bytes(&pprof->pending, STRING, text, strlen(text));
    }
    put_number(message, field, *index);
    free(text);
}

static void compress_pending(struct pprof *pprof, int flush) {
    pprof->zlib.next_in = pprof->pending.items;
    pprof->zlib.avail_in = (uInt)pprof->pending.count;
    do {
        uint8_t chunk[CHUNK];
        pprof->zlib.next_out = chunk;
        pprof->zlib.avail_out = sizeof chunk;
        deflate(&pprof->zlib, flush);
        fwrite(chunk, 1, sizeof chunk - pprof->zlib.avail_out, pprof->export->out);
    } while (!pprof->zlib.avail_out);
    pprof->pending.count = 0;
}

static void add_sample_type(struct pprof *pprof, enum metric metric) {
    const struct metric_description *description = &metric_descriptions[metric];
    bytes_t value = {0};
    put_text(pprof, &value, VALUE_TYPE, description->sample_type);
    put_text(pprof, &value, VALUE_UNIT, metric_unit_names[description->unit]);
    put_message(&pprof->pending, SAMPLE_TYPE, &value);
    VEC_PUSH(pprof->columns, metric);
}

static void add_heading(struct pprof *pprof) {
    enum metric weight = pprof->export->weight;
    const struct profile *profile = pprof->export->analysis->profile;
    const struct stack_history *history = pprof->export->history;
    uint64_t from_ns = history ? history->from_ns : 0;
    if (!profile->uncounted)
        add_sample_type(pprof, METRIC_CALLS);
    add_sample_type(pprof, METRIC_CPU);
    add_sample_type(pprof, METRIC_TIME);
    for (enum metric metric = METRIC_CALLS + 1; metric < METRICS; metric++)
        if (metric < FIRST_SPARSE_METRIC ? metric == weight : profile_has_metric(profile, metric))
            add_sample_type(pprof, metric);
    put_text(pprof, &pprof->pending, DEFAULT_SAMPLE_TYPE, metric_descriptions[weight].sample_type);
    if (profile->started_unix_ns)
        put_number(&pprof->pending, TIME, profile->started_unix_ns + from_ns);
    put_number(&pprof->pending, DURATION, profile->wall_ns - from_ns);
    notes_t notes = export_notes(pprof->export->analysis);
    VEC_EACH (note, notes)
        put_text(pprof, &pprof->pending, COMMENT, *note);
    notes_free(&notes);
}

static void add_mapping(struct pprof *pprof, uint32_t index) {
    const struct module *module = &pprof->export->analysis->profile->modules.items[index];
    bytes_t mapping = {0};
    put_number(&mapping, ID, index + 1);
    put_text(pprof, &mapping, MAPPING_FILE, module->path);
    put_text(pprof, &mapping, MAPPING_BUILD_ID, module->build_id);
    put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
    put_message(&pprof->pending, MAPPING, &mapping);
}

// A frame is one function and one location, which share its number.
static void add_frame(struct pprof *pprof, uint32_t frame) {
    const struct analysis *analysis = pprof->export->analysis;
    const struct function *source = frame_function(analysis, frame);
    bytes_t function = {0}, location = {0}, line = {0};
    put_number(&function, ID, frame + 1);
    put_text(pprof, &function, FUNCTION_NAME, export_name(pprof->export, frame));
    put_text(pprof, &function, FUNCTION_SYMBOL, frame_name(analysis, frame, false));
    put_number(&location, ID, frame + 1);
    put_number(&line, LINE_FUNCTION, frame + 1);
    if (source) {
        put_text(pprof, &function, FUNCTION_FILE, source->file);
        put_number(&function, FUNCTION_LINE, source->line);
        put_number(&location, LOCATION_MAPPING, source->module + 1);
        put_number(&line, LINE_NUMBER, source->line);
    }
    put_message(&location, LOCATION_LINE, &line);
    put_message(&pprof->pending, FUNCTION, &function);
    put_message(&pprof->pending, LOCATION, &location);
}

static void put_label(struct pprof *pprof, bytes_t *sample, const char *key, const char *text) {
    bytes_t label = {0};
    put_text(pprof, &label, LABEL_KEY, key);
    put_text(pprof, &label, LABEL_TEXT, text);
    put_message(sample, SAMPLE_LABEL, &label);
}

// As text, since pprof would scale a number and give it a unit.
static void put_id_label(struct pprof *pprof, bytes_t *sample, const char *key, uint32_t id) {
    char digits[sizeof "4294967295"];
    snprintf(digits, sizeof digits, "%u", id);
    put_label(pprof, sample, key, digits);
}

static void add_sample(struct pprof *pprof, const struct stack *stack) {
    const struct profile *profile = pprof->export->analysis->profile;
    bytes_t sample = {0}, locations = {0};
    uint32_t frames[STACK_MOST_FRAMES];
    for (size_t at = stack_frames(pprof->export->analysis, stack, frames); at--;)
        put_varint(&locations, frames[at] + 1);
    put_message(&sample, SAMPLE_LOCATIONS, &locations);
    VEC_EACH (metric, pprof->columns)
        put_number(&sample, SAMPLE_VALUE, stack->cost.self[*metric]);
    put_label(pprof, &sample, "process", profile->processes.items[stack->process].name);
    put_id_label(pprof, &sample, "pid", profile->processes.items[stack->process].pid);
    if (stack->thread != NONE) {
        put_label(pprof, &sample, "thread", profile->threads.items[stack->thread].type);
        put_id_label(pprof, &sample, "tid", profile->threads.items[stack->thread].tid);
    }
    put_message(&pprof->pending, SAMPLE, &sample);
}

static void write_pprof(struct export *export) {
    struct pprof pprof = {.export = export};
    deflateInit2(&pprof.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    *map_at(&pprof.strings, text_hash(""), 0) = 0;
    put_bytes(&pprof.pending, STRING, "", 0);

    stacks_t stacks = export_stacks(export, STACKS_BY_THREAD);
    add_heading(&pprof);
    for (uint32_t module = 0; module < export->analysis->profile->modules.count; module++)
        add_mapping(&pprof, module);
    for (uint32_t frame = 0; frame < frame_count(export->analysis); frame++)
        if (!frame_is_hidden(export->analysis, frame))
            add_frame(&pprof, frame);
    VEC_EACH (stack, stacks) {
        add_sample(&pprof, stack);
        if (pprof.pending.count > CHUNK)
            compress_pending(&pprof, Z_NO_FLUSH);
    }
    compress_pending(&pprof, Z_FINISH);
    deflateEnd(&pprof.zlib);
    VEC_FREE(stacks);
    VEC_FREE(pprof.pending);
    VEC_FREE(pprof.columns);
    map_free(&pprof.strings);
}

const struct export_format pprof_format = {
    .binary = true, .lacks = export_lacks_calls, .write = write_pprof};
