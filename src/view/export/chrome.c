// Chrome's trace events, for Perfetto and DevTools: everything that has a place in time.
#include "base/compare.h"
#include "names/names.h"
#include "profile/call_trees.h"
#include "view/export/export.h"

#include <inttypes.h>

// Slices on one track must nest, so each group of a thread has its own.
enum track_group { SCOPES, STATES, SLOW_CALLS, START_UP, TRACED_CALLS };

enum { FIRST_SPARE_TID = 1 << 22 }; // above any that Linux gives

struct slice {
    uint32_t thread;
    enum track_group group;
    uint64_t start_ns, ns;
    const char *name, *category;
    const char *module; // or NULL
    uint32_t tid;       // within a summed row, or 0
    bool unfinished;
};

typedef VEC(struct slice) slices_t;

struct track {
    uint32_t tid;
    VEC(uint64_t) open; // when the slices that are still open end, outermost first
};

struct chrome {
    FILE *out;
    const struct profile *profile;
    VEC(struct track) tracks; // of the thread and group being written
    struct map taken;         // pids and tids
    bool begun;
};

static slices_t slices_of(const struct export *export) {
    const struct profile *profile = export->analysis->profile;
    slices_t slices = {0};
    VEC_EACH (span, profile->meters.timeline)
        VEC_PUSH(slices, (struct slice){span->thread, span->kind == SPAN_STATE ? STATES : SCOPES,
                                        span->start_ns, span->ns, span->name,
                                        span_kind_names[span->kind], NULL, 0, false});
    slow_calls_t calls = slow_calls_of(export->analysis);
    VEC_EACH (call, calls) {
        uint32_t function = export->analysis->tree.nodes.items[call->node].function;
        VEC_PUSH(slices,
                 (struct slice){call->thread, SLOW_CALLS, call->start_ns, call->ns,
                                analysis_name(export->analysis, function, export->demangled),
                                "call", NULL, 0, call->unfinished});
    }
    VEC_FREE(calls);
    traced_calls_t traced = traced_calls_of(export->analysis);
    VEC_EACH (call, traced) {
        uint32_t function = export->analysis->tree.nodes.items[call->node].function;
        VEC_PUSH(slices,
                 (struct slice){call->thread, TRACED_CALLS, call->start_ns, call->ns,
                                analysis_name(export->analysis, function, export->demangled),
                                "trace", NULL, call->tid, call->unfinished});
    }
    VEC_FREE(traced);
    VEC_EACH (step, profile->boot)
        VEC_PUSH(slices,
                 (struct slice){NONE, START_UP, step->start_ns, step->ns, step->phase, "start-up",
                                step->module == NONE ? NULL : module_name(profile, step->module), 0,
                                false});
    return slices;
}

static int outer_first(const void *first, const void *second) {
    const struct slice *a = first, *b = second;
    return COMPARE_KEYS((a->thread, a->group, a->tid, a->start_ns, b->ns),
                        (b->thread, b->group, b->tid, b->start_ns, a->ns));
}

static void begin_event(struct chrome *chrome, char phase, const char *name, uint32_t pid,
                        uint32_t tid) {
    fprintf(chrome->out,
            "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":", chrome->begun ? "," : "", phase,
            pid, tid);
    export_json_text(chrome->out, name);
    chrome->begun = true;
}

static void write_label(struct chrome *chrome, const char *kind, uint32_t pid, uint32_t tid,
                        const char *label) {
    begin_event(chrome, 'M', kind, pid, tid);
    fputs(",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"name\":", chrome->out);
    export_json_text(chrome->out, label);
    fputs("}}", chrome->out);
}

static uint32_t pid_of(const struct profile *profile, const struct slice *slice) {
    uint32_t process = slice->thread == NONE ? 0 : profile->threads.items[slice->thread].process;
    return process < profile->processes.count ? profile->processes.items[process].pid : 0;
}

static struct track *add_track(struct chrome *chrome, const struct slice *slice) {
    static const char *const suffixes[] = {"", ": states", ": slowest calls", "", ": traced calls"};
    const struct profile *profile = chrome->profile;
    uint32_t pid = pid_of(profile, slice);
    uint32_t tid = slice->tid || slice->thread == NONE ? slice->tid
                                                       : profile->threads.items[slice->thread].tid;
    if (!tid || map_get(&chrome->taken, pid, tid) != NONE)
        tid = FIRST_SPARE_TID + (uint32_t)chrome->taken.count;
    *map_at(&chrome->taken, pid, tid) = 0;
    char *thread =
        slice->thread == NONE ? text_of("start-up") : export_thread_name(profile, slice->thread);
    char *label = text_of("%s%s", thread, suffixes[slice->group]);
    write_label(chrome, "thread_name", pid, tid, label);
    free(label);
    free(thread);
    size_t index = VEC_PUSH(chrome->tracks, (struct track){.tid = tid});
    return &chrome->tracks.items[index];
}

// The first track where it nests. A scope that outlives the one it began in goes to a further one.
static struct track *track_for(struct chrome *chrome, const struct slice *slice) {
    VEC_EACH (track, chrome->tracks) {
        while (track->open.count && track->open.items[track->open.count - 1] <= slice->start_ns)
            track->open.count--;
        if (!track->open.count ||
            track->open.items[track->open.count - 1] >= slice->start_ns + slice->ns)
            return track;
    }
    return add_track(chrome, slice);
}

static void close_tracks(struct chrome *chrome) {
    VEC_EACH (track, chrome->tracks)
        VEC_FREE(track->open);
    VEC_FREE(chrome->tracks);
}

static void write_microseconds(FILE *out, const char *key, uint64_t ns) {
    fprintf(out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static void write_slice(struct chrome *chrome, const struct slice *slice) {
    struct track *track = track_for(chrome, slice);
    VEC_PUSH(track->open, slice->start_ns + slice->ns);
    begin_event(chrome, 'X', slice->name, pid_of(chrome->profile, slice), track->tid);
    write_microseconds(chrome->out, "ts", slice->start_ns);
    write_microseconds(chrome->out, "dur", slice->ns);
    fprintf(chrome->out, ",\"cat\":\"%s\",\"args\":{", slice->category);
    if (slice->module) {
        fputs("\"module\":", chrome->out);
        export_json_text(chrome->out, slice->module);
    }
    fputs(slice->unfinished ? "\"unfinished\":true}}" : "}}", chrome->out);
}

static void write_chrome(struct export *export) {
    const struct profile *profile = export->analysis->profile;
    struct chrome chrome = {.out = export->out, .profile = profile};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", chrome.out);
    VEC_EACH (process, profile->processes)
        write_label(&chrome, "process_name", process->pid, 0, process->name);
    slices_t slices = slices_of(export);
    VEC_SORT(slices, outer_first);
    VEC_EACH (slice, slices) {
        if (slice > slices.items &&
            (slice->thread != slice[-1].thread || slice->group != slice[-1].group ||
             slice->tid != slice[-1].tid))
            close_tracks(&chrome);
        write_slice(&chrome, slice);
    }
    fputs("\n]}\n", chrome.out);
    if (profile->meters.dropped_spans)
        NOTE(&export->warnings, "the timeline no longer holds its %" PRIu64 " earliest spans",
             profile->meters.dropped_spans);
    if (profile->calls.dropped)
        NOTE(&export->warnings, "the trace no longer holds its %" PRIu64 " earliest calls",
             profile->calls.dropped);
    close_tracks(&chrome);
    map_free(&chrome.taken);
    VEC_FREE(slices);
}

static const char *lacks_timeline(const struct export *export) {
    const struct profile *profile = export->analysis->profile;
    if (profile->meters.timeline.count || profile->slowest.count || profile->boot.count ||
        profile->calls.trace.count)
        return NULL;
    if (export->analysis->filter.has_range)
        return "there is no timeline in that range; widen it, or leave out --from and --to";
    return "a call tree has no timeline; one comes from tare.h's scopes and states, "
           "'tare run --time' or '--trace', or 'tare boot'";
}

const struct export_format chrome_format = {.lacks = lacks_timeline, .write = write_chrome};
