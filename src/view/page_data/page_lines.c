// The hot source lines, and the text that was asked for.
#include "names/names.h"
#include "profile/groups.h"
#include "view/page_data/page_data.h"
#include "view/text/cells.h"

#include <string.h>

static char *inlined_label(const char *symbols) {
    char *label = text_of("%s", "");
    for (const char *rest = symbols; rest && *rest; rest += *rest == '\n') {
        size_t length = strcspn(rest, "\n");
        char *symbol = text_of("%.*s", (int)length, rest), *name = name_brief(symbol);
        text_append(&label, PATH_STEP "%s", name);
        free(symbol);
        free(name);
        rest += length;
    }
    return label;
}

static json_t *line_of(const struct line_sample *line) {
    json_t *row = json_pack("{so so so}", "file", page_text(line->file), "place",
                            page_text_owned(source_label(line->file, line->line)), "inlined",
                            page_text_owned(inlined_label(line->inlined)));
    json_set_number(row, "function", line->function);
    json_set_number(row, "line", line->line);
    json_set_number(row, "ns", line->ns);
    json_set_number(row, "samples", line->samples);
    return row;
}

// A profile holds each text once, so its address stands for it.
static uint32_t *line_slot(struct map *index, uint32_t function, uint32_t line, const char *file,
                           const char *inlined) {
    return map_at(index, (uint64_t)function << 32 | line,
                  (uintptr_t)file * 0x9e3779b97f4a7c15 + (uintptr_t)inlined);
}

struct line_cell {
    uint32_t line, thread;
    uint64_t ns, samples;
};

static json_t *lines_by_thread(const struct analysis *analysis, lines_t lines) {
    const struct profile *profile = analysis->profile;
    struct map index = {0}, cell_index = {0};
    for (uint32_t i = 0; i < lines.count; i++) {
        const struct line_sample *line = &lines.items[i];
        *line_slot(&index, line->function, line->line, line->file, line->inlined) = i;
    }
    VEC(struct line_cell) cells = {0};
    VEC_EACH (row, profile->sample_rows) {
        const struct location *at = &profile->locations.items[row->location];
        struct line_cell blank = {
            .line = *line_slot(&index, at->function, at->line, at->file, at->inlined),
            .thread = analysis->parts[row->node].thread};
        if (blank.line == NONE || !sample_row_is_shown(analysis, row))
            continue;
        struct line_cell *cell =
            ROW_AT(map_at(&cell_index, blank.line, blank.thread), cells, blank);
        cell->ns += row->cpu_ns;
        cell->samples += row->samples;
    }
    json_t *list = PAGE_LIST(cell, cells,
                             json_pack("[iioo]", (int)cell->line, (int)cell->thread,
                                       json_unsigned(cell->ns), json_unsigned(cell->samples)));
    VEC_FREE(cells);
    map_free(&cell_index);
    map_free(&index);
    return list;
}

// The fewest samples that the report shows without its mark of doubt.
static uint64_t least_sure_samples(void) {
    uint64_t samples = 0;
    while (*samples_mark(&(struct report){0}, (double)samples))
        samples++;
    return samples;
}

json_t *page_lines(const struct export *export) {
    const struct analysis *analysis = export->analysis;
    const struct profile *profile = analysis->profile;
    lines_t lines = lines_of(analysis);
    json_t *all = json_pack("{so s[]}", "rows", PAGE_LIST(line, lines, line_of(line)), "listings");
    json_set_number(all, "whole_ns", lines_whole_ns(analysis));
    json_set_number(all, "least_sure_samples", least_sure_samples());
    if (profile->threads.count > 1 && !profile->lines.count)
        json_object_set_new(all, "by_thread", lines_by_thread(analysis, lines));
    VEC_FREE(lines);
    return all;
}
