#include "symbols/symbolizer.h"

#include "code/remarks.h"
#include "code/sources.h"
#include "symbols/fragments.h"
#include "symbols/go_table.h"

#include <dwarf.h>

struct unit_span {
    struct plan_span span;
    uint32_t unit;
};

struct known_unit {
    struct unit unit;
    bool has_sources; // its functions' are filled in
};

struct symbolizer {
    struct code code;
    struct source *sources;
    VEC(struct known_unit) units;
    VEC(struct unit_span) spans; // by address
    struct go_table go;
    struct fragments fragments;
    bool thorough;
    char *build_id;
    char *text; // made for the last site
};

static int by_address(const void *left, const void *right) {
    const struct unit_span *a = left, *b = right;
    return (a->span.address > b->span.address) - (a->span.address < b->span.address);
}

// Not every compiler writes .debug_aranges, which would say the same.
static void index_units(struct symbolizer *symbolizer) {
    const struct image *image = &symbolizer->code.image;
    for (struct unit unit = {0}; next_unit(image, &unit);) {
        struct unit_span row = {
            .unit = (uint32_t)VEC_PUSH(symbolizer->units, (struct known_unit){unit, false})};
        for (struct span_cursor cursor = {0}; next_unit_span(image, &unit, &cursor, &row.span);)
            VEC_PUSH(symbolizer->spans, row);
    }
    VEC_SORT(symbolizer->spans, by_address);
}

static int locate(const void *key, const void *item) {
    uint32_t address = *(const uint32_t *)key;
    const struct unit_span *row = item;
    return address < row->span.address ? -1 : !span_holds(row->span, address);
}

// NULL where there is none. The sources of its functions are known from then on.
static const struct unit *read_unit_at(struct symbolizer *symbolizer, uint32_t address) {
    size_t count = symbolizer->spans.count;
    const struct unit_span *row =
        count ? bsearch(&address, symbolizer->spans.items, count, sizeof *row, locate) : NULL;
    if (!row)
        return NULL;
    struct known_unit *known = &symbolizer->units.items[row->unit];
    if (!known->has_sources)
        add_unit_sources(&symbolizer->code, &known->unit, symbolizer->sources);
    known->has_sources = true;
    return &known->unit;
}

struct symbolizer *symbolizer_open(int file, const char *path, bool thorough, struct error *error) {
    struct symbolizer *symbolizer = zeroed(1, sizeof *symbolizer);
    struct code *code = &symbolizer->code;
    symbolizer->thorough = thorough;
    if (!image_open(&code->image, file, path, thorough, error)) {
        symbolizer_close(symbolizer);
        return NULL;
    }
    find_chunks(code);
    code_rank(code);
    symbolizer->sources = zeroed(code->chunks.count, sizeof *symbolizer->sources);
    index_units(symbolizer);
    symbolizer->go = go_table_of(&code->image);
    symbolizer->build_id = image_build_id(&code->image);
    return symbolizer;
}

const char *symbolizer_build_id(const struct symbolizer *symbolizer) {
    return symbolizer->build_id;
}

char *symbolizer_remarks(const struct symbolizer *symbolizer) {
    return code_remarks(&symbolizer->code);
}

// Code outside every function, such as the PLT, goes by the name of its section.
static struct site site_in_section(struct symbolizer *symbolizer, uint32_t address) {
    const struct image *image = &symbolizer->code.image;
    VEC_EACH (section, image->sections)
        if (span_holds(section->span, address))
            return (struct site){.symbol = symbolizer->text = text_of("[%s]", section->name),
                                 .address = image->base + section->span.address};
    return (struct site){.symbol = "[unknown]"};
}

static const char *name_of(Dwarf_Die *function) {
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (dwarf_formstring(dwarf_attr_integrate(function, names[i], &attribute)))
            return dwarf_formstring(&attribute);
    return "?";
}

static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address) {
    for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
        if (dwarf_haspc(scope, address) > 0)
            return true;
    return false;
}

static char *inlined_at(Dwarf_Die scope, Dwarf_Addr address) {
    char *names = NULL;
    while (enter_scope(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        if (names)
            text_append(&names, "\n%s", name_of(&scope));
        else
            names = text_of("%s", name_of(&scope));
    }
    return names;
}

static const struct source *source_of(struct symbolizer *symbolizer, const struct chunk *chunk) {
    read_unit_at(symbolizer, chunk->span.address);
    return &symbolizer->sources[chunk - symbolizer->code.chunks.items];
}

static struct site site_in_chunk(struct symbolizer *symbolizer, struct chunk *chunk,
                                 uint32_t address) {
    const struct chunk *function =
        symbolizer->thorough ? function_holding(&symbolizer->fragments, &symbolizer->code, chunk)
                             : chunk;
    const struct source *own = source_of(symbolizer, chunk),
                        *source = source_of(symbolizer, function);
    const struct image *image = &symbolizer->code.image;
    struct site site = {.symbol = function->symbol,
                        .aliases = function->aliases,
                        .address = image->base + function->span.address,
                        .declared = {source->file, source->line}};
    const struct unit *unit = read_unit_at(symbolizer, address);
    if (unit)
        site.here = unit_line_at(image, unit, address);
    if (unit && own->entry.addr)
        site.inlined = symbolizer->text =
            inlined_at(own->entry, image->base + address - unit->bias);
    return site;
}

struct site symbolizer_find(struct symbolizer *symbolizer, uint32_t offset) {
    free(symbolizer->text);
    symbolizer->text = NULL;
    uint32_t address = image_code_address(&symbolizer->code.image, offset);
    struct chunk *chunk = chunk_holding(&symbolizer->code, address);
    struct site site;
    if ((!chunk || !source_of(symbolizer, chunk)->entry.addr) &&
        go_table_find(&symbolizer->go, symbolizer->code.image.base + address, &site))
        return site;
    return chunk ? site_in_chunk(symbolizer, chunk, address) : site_in_section(symbolizer, address);
}

void symbolizer_read_ahead(struct symbolizer *symbolizer, uint32_t address) {
    struct chunk *chunk = chunk_holding(&symbolizer->code, address);
    if (chunk && symbolizer->thorough)
        function_holding(&symbolizer->fragments, &symbolizer->code, chunk);
    const struct unit *unit = read_unit_at(symbolizer, address);
    if (unit)
        unit_line_at(&symbolizer->code.image, unit, address);
}

void symbolizer_close(struct symbolizer *symbolizer) {
    free(symbolizer->sources);
    VEC_FREE(symbolizer->units);
    VEC_FREE(symbolizer->spans);
    free(symbolizer->build_id);
    free(symbolizer->text);
    fragments_free(&symbolizer->fragments);
    code_free(&symbolizer->code);
    free(symbolizer);
}
