// The hot source lines, and the text that was asked for.
#include "names/names.h"
#include "profile/groups.h"
#include "profile/source/listing.h"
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

static json_t *line_of(const struct export *export, const struct line_sample *line) {
    json_t *row = json_pack("{so so so}", "file", page_text(line->file), "place",
                            page_text_owned(source_label(line->file, line->line)), "inlined",
                            page_text_owned(inlined_label(line->inlined)));
    json_set_number(row, "function", line->function);
    json_set_number(row, "line", line->line);
    json_set_number(row, "ns", line->ns);
    json_set_number(row, "samples", line->samples);
    if (export->source && line_matches(export->analysis->profile, line, export->source))
        json_object_set_new(row, "listed", json_true());
    return row;
}

// A profile holds each text once, so its address stands for it.
static uint32_t *line_slot(struct map *index, uint32_t function, uint32_t line, const char *file,
                           const char *inlined) {
    return map_at(index, (uint64_t)function << 32 | line,
                  (uintptr_t)file * 0x9e3779b97f4a7c15 + (uintptr_t)inlined);
}

struct line_cell {
    uint32_t line, part;
    uint64_t ns, samples;
};

typedef VEC(struct line_cell) line_cells_t;

static line_cells_t cells_of(const struct analysis *analysis, lines_t lines) {
    const struct profile *profile = analysis->profile;
    struct map index = {0}, cell_index = {0};
    for (uint32_t i = 0; i < lines.count; i++) {
        const struct line_sample *line = &lines.items[i];
        *line_slot(&index, line->function, line->line, line->file, line->inlined) = i;
    }
    line_cells_t cells = {0};
    VEC_EACH (row, profile->sample_rows) {
        const struct location *at = &profile->locations.items[row->location];
        uint32_t line = *line_slot(&index, at->function, at->line, at->file, at->inlined);
        if (line == NONE || !sample_row_is_shown(analysis, row))
            continue;
        struct line_cell *cell = ROW_AT(map_at(&cell_index, line, row->node), cells,
                                        (struct line_cell){.line = line, .part = row->node});
        cell->ns += row->cpu_ns;
        cell->samples += row->samples;
    }
    map_free(&cell_index);
    map_free(&index);
    return cells;
}

// What the page needs to narrow the lines by thread and by time.
static json_t *cell_columns(const struct analysis *analysis, lines_t lines) {
    uint64_t *part_ns = zeroed(analysis->profile->nodes.count, sizeof *part_ns);
    VEC_EACH (row, analysis->profile->sample_rows)
        part_ns[row->node] += row->cpu_ns;
    line_cells_t cells = cells_of(analysis, lines);
    json_t *columns = json_object();
    json_object_set_new(columns, "row", PAGE_LIST(cell, cells, json_integer(cell->line)));
    json_object_set_new(columns, "part", PAGE_LIST(cell, cells, json_integer(cell->part)));
    json_object_set_new(columns, "thread",
                        PAGE_LIST(cell, cells, json_integer(analysis->parts[cell->part].thread)));
    json_object_set_new(columns, "ns", PAGE_LIST(cell, cells, json_unsigned(cell->ns)));
    json_object_set_new(columns, "samples", PAGE_LIST(cell, cells, json_unsigned(cell->samples)));
    json_object_set_new(columns, "part_ns",
                        PAGE_LIST(cell, cells, json_unsigned(part_ns[cell->part])));
    VEC_FREE(cells);
    free(part_ns);
    return columns;
}

static json_t *listing_of(const struct listing *listing) {
    return json_pack(
        "{so so so}", "file", page_text(listing->file), "warning", page_text(listing->warning),
        "text",
        PAGE_LIST(row, listing->rows,
                  json_pack("[oo]", json_unsigned(row->position), page_text(row->text))));
}

static json_t *listings_of(const struct export *export) {
    if (!export->source)
        return json_array();
    size_t count;
    listings_t listings =
        source_listings(export->analysis, export->source, export->source_folders, 0, &count);
    json_t *list = PAGE_LIST(listing, listings, listing_of(listing));
    listings_free(&listings);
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
    json_t *all = json_pack("{so so}", "rows", PAGE_LIST(line, lines, line_of(export, line)),
                            "listings", listings_of(export));
    json_set_number(all, "whole_ns", lines_whole_ns(analysis));
    json_set_number(all, "least_sure_samples", least_sure_samples());
    if (!profile->lines.count)
        json_object_set_new(all, "cells", cell_columns(analysis, lines));
    VEC_FREE(lines);
    return all;
}
