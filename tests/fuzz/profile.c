// For libFuzzer: the input is a profile's sections, which get a sound header and checksum here.
// Whatever the reader accepts then goes through the analysis and the views.
#include "model/sections.h"
#include "model/writer.h"
#include "profile/compare/merge.h"
#include "profile/reader.h"
#include "view/export/export.h"
#include "view/json/report.h"
#include "view/text/diff.h"

#include <string.h>

static bool decode(struct profile *profile, const uint8_t *sections, size_t size) {
    struct file_header header = {FILE_MAGIC, FILE_VERSION, sizeof header + size + sizeof(uint32_t)};
    uint8_t *bytes = zeroed(header.size, 1);
    memcpy(mempcpy(bytes, &header, sizeof header), sections, size);
    uint32_t checksum = file_checksum(bytes, sizeof header + size);
    memcpy(bytes + sizeof header + size, &checksum, sizeof checksum);
    struct error error;
    bool ok = profile_decode(profile, bytes, header.size, "input", &error);
    free(bytes);
    return ok;
}

static void show(const struct analysis *analysis, FILE *out) {
    struct report report = {analysis, {.out = out, .width = 80}, {.limit = 5, .by = BY_THREAD}, 0};
    print_overview(&report);
    print_everything(&report);
    print_tree(&report);
    print_bottom_up(&report);
    print_neighbours(&report, "*", true);
    print_source(&report, "*");
    print_disassembly(&report, "*");
    print_boot_listing(&report);
    print_notes(&report);
    print_json_report(&report, (struct json_extras){.tree = true, .callees = "*"});
    struct diff diff = diff_by(analysis, analysis, METRIC_TIME);
    print_diff_functions(&report.screen, &diff, 0);
    html_format.write(&(struct export){.diff = &diff, .out = out});
    diff_free(&diff);
}

static void export_all(const struct analysis *analysis, FILE *out) {
    const struct export_format *formats[] = {&html_format,       &folded_format,     &pprof_format,
                                             &callgrind_format,  &speedscope_format, &chrome_format,
                                             &prometheus_format, &plan9_format};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct export export = {.analysis = analysis, .out = out, .demangled = true};
        if (!formats[i]->lacks || !formats[i]->lacks(&export))
            formats[i]->write(&export);
        notes_free(&export.warnings);
    }
}

// A sum must be readable in its turn.
static void merge_twice(const struct analysis *analysis) {
    struct merger merger = {0};
    struct profile sum;
    struct error error;
    merger_add(&merger, analysis, "first", &error);
    merger_add(&merger, analysis, "second", &error);
    bytes_t bytes = profile_encode(&merger.sum);
    if (!profile_decode(&sum, bytes.items, bytes.count, "sum", &error))
        abort();
    profile_free(&sum);
    VEC_FREE(bytes);
    merger_free(&merger);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    struct profile profile;
    if (!decode(&profile, data, size))
        return 0;
    struct filter filter = {
        .focus = {(const char *[]){"s*"}, size & 1},
        .hidden = {(const char *[]){"*a*"}, size >> 1 & 1},
        .inlined = size & 4,
        .has_range = (size & 24) == 24,
        .from_ns = profile.wall_ns / 4,
        .to_ns = profile.wall_ns / 2 + 1,
    };
    struct error ignored; // the analysis must also cope with a filter that was refused
    filter_apply(&profile, &filter, &ignored);
    struct analysis analysis;
    analysis_build(&analysis, &profile, &filter);
    show(&analysis, nowhere);
    export_all(&analysis, nowhere);
    merge_twice(&analysis);
    analysis_free(&analysis);
    profile_free(&profile);
    return 0;
}
