#include "view/export/speedscope_trace.h"

#include "profile/call_trees.h"

#include <inttypes.h>

static void write_event(const struct export *export, const struct traced_call *call, bool opens,
                        bool first) {
    const struct analysis *analysis = export->analysis;
    fprintf(export->out, "%s\n{\"type\":\"%c\",\"frame\":%u,\"at\":%" PRIu64 "}", first ? "" : ",",
            opens ? 'O' : 'C', frame_of(analysis, &analysis->tree.nodes.items[call->node]),
            call->start_ns + (opens ? 0 : call->ns));
}

static void write_thread(const struct export *export, const struct traced_call *calls,
                         size_t count) {
    char *thread = export_thread_name(export->analysis->profile, calls->thread);
    char *name = text_of("%s: traced calls", thread);
    fputs("\n{\"type\":\"evented\",\"unit\":\"nanoseconds\",\"name\":", export->out);
    export_json_text(export->out, name);
    free(name);
    free(thread);
    fputs(",\"events\":[", export->out);
    VEC(struct traced_call) open = {0};
    uint64_t end = 0;
    for (size_t i = 0; i <= count; i++) {
        for (; open.count; open.count--) {
            const struct traced_call *last = &open.items[open.count - 1];
            if (i < count && last->start_ns + last->ns > calls[i].start_ns)
                break;
            write_event(export, last, false, false);
            end = last->start_ns + last->ns;
        }
        if (i < count) {
            write_event(export, &calls[i], true, i == 0);
            VEC_PUSH(open, calls[i]);
        }
    }
    VEC_FREE(open);
    fprintf(export->out, "],\n\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 "}",
            calls->start_ns, end);
}

bool write_speedscope_traces(const struct export *export) {
    traced_calls_t calls = traced_calls_of(export->analysis);
    for (size_t first = 0, end = 0; first < calls.count; first = end) {
        while (end < calls.count && calls.items[end].thread == calls.items[first].thread &&
               calls.items[end].tid == calls.items[first].tid)
            end++;
        fputs(first ? "," : "", export->out);
        write_thread(export, calls.items + first, end - first);
    }
    bool any = calls.count;
    VEC_FREE(calls);
    return any;
}
