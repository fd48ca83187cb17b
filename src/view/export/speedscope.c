// speedscope's own JSON: one "sampled" profile a thread, in which each stack is one sample.
#include "view/export/speedscope_trace.h"

#include <inttypes.h>

static void write_frames(const struct export *export) {
    for (uint32_t frame = 0; frame < frame_count(export->analysis); frame++) {
        const struct function *function = frame_function(export->analysis, frame);
        fprintf(export->out, "%s\n{\"name\":", frame ? "," : "");
        export_json_text(export->out, export_name(export, frame));
        if (function && function->file && !frame_is_hidden(export->analysis, frame)) {
            fprintf(export->out, ",\"line\":%u,\"file\":", function->line);
            export_json_text(export->out, function->file);
        }
        putc('}', export->out);
    }
}

static void write_name(const struct export *export, const struct stack *stack) {
    const struct profile *profile = export->analysis->profile;
    char *name = stack->thread != NONE
                     ? export_thread_name(profile, stack->thread)
                     : text_of("pid %u", profile->processes.items[stack->process].pid);
    export_json_text(export->out, name);
    free(name);
}

static void write_profile(const struct export *export, const struct stack *stacks, size_t count) {
    FILE *out = export->out;
    enum metric_unit unit = metric_descriptions[export->weight].unit;
    uint64_t sum = 0;
    fputs("{\"type\":\"sampled\",\"name\":", out);
    write_name(export, stacks);
    fputs(",\"samples\":[", out);
    for (size_t i = 0; i < count; i++) {
        uint32_t frames[STACK_MOST_FRAMES];
        size_t depth = stack_frames(export->analysis, &stacks[i], frames);
        for (size_t at = 0; at < depth; at++)
            fprintf(out, "%s%u", at ? "," : i ? ",\n[" : "\n[", frames[at]);
        putc(']', out);
    }
    fputs("],\n\"weights\":[", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s%" PRIu64, i ? "," : "", export_weight(export, &stacks[i]));
        sum += export_weight(export, &stacks[i]);
    }
    fprintf(out, "],\n\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 "}",
            unit == UNIT_COUNT ? "none" : metric_unit_names[unit], sum);
}

static void drop_weightless(const struct export *export, stacks_t *stacks) {
    size_t kept = 0;
    VEC_EACH (stack, *stacks)
        if (export_weight(export, stack))
            stacks->items[kept++] = *stack;
    stacks->count = kept;
}

static bool same_owner(const struct stack *a, const struct stack *b) {
    return a->process == b->process && a->thread == b->thread;
}

static void write_speedscope(struct export *export) {
    FILE *out = export->out;
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"tare@" TARE_VERSION "\",\"name\":",
          out);
    export_json_text(out, export->analysis->profile->command);
    fputs(",\"shared\":{\"frames\":[", out);
    write_frames(export);
    fputs("]},\n\"profiles\":[", out);
    bool has_traces = write_speedscope_traces(export);
    stacks_t stacks = export_stacks(export, STACKS_BY_THREAD);
    drop_weightless(export, &stacks);
    for (size_t first = 0, end = 0; first < stacks.count; first = end) {
        while (end < stacks.count && same_owner(&stacks.items[first], &stacks.items[end]))
            end++;
        fputs(first || has_traces ? ",\n" : "\n", out);
        write_profile(export, stacks.items + first, end - first);
    }
    fputs("]}\n", out);
    VEC_FREE(stacks);
}

const struct export_format speedscope_format = {.lacks = export_lacks_calls,
                                                .write = write_speedscope};
