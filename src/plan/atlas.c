#include "plan/atlas.h"

#include "plan/go_table.h"
#include "plan/names.h"
#include "plan/sources.h"

#include <dwarf.h>

struct atlas {
    struct code code;
    struct source *sources;
    struct go_table go;
    bool wants_tracing;
    char *build_id;
    char *text; // made for the last site
};

struct atlas *atlas_open(int file, const char *path, bool thorough, struct error *error) {
    static const struct plan_options whole = {.scope = SCOPE_ALL};
    struct atlas *atlas = zeroed(1, sizeof *atlas);
    struct code *code = &atlas->code;
    code->options = &whole;
    atlas->wants_tracing = thorough;
    if (!image_open(&code->image, file, path, thorough, error)) {
        atlas_close(atlas);
        return NULL;
    }
    find_chunks(code);
    code_rank(code);
    atlas->sources = find_sources(code);
    atlas->go = go_table_of(&code->image);
    atlas->build_id = image_build_id(&code->image);
    return atlas;
}

const char *atlas_build_id(const struct atlas *atlas) {
    return atlas->build_id;
}

// A fragment is part of the function that jumps to it. Telling which that is takes decoding the
// whole module, so it waits until a sample may be in one.
static const struct chunk *function_of(struct atlas *atlas, const struct chunk *chunk) {
    struct code *code = &atlas->code;
    if (atlas->wants_tracing && (!chunk->symbol || is_cold_part(chunk->symbol))) {
        atlas->wants_tracing = false;
        free(code->ranks);
        code->ranks = NULL;
        read_relocations(code);
        decode_chunks(code);
        find_targets(code);
        trace_flow(code);
    }
    return chunk->fragment && chunk->owner != NONE ? &code->chunks.items[chunk->owner] : chunk;
}

// Code outside every function, such as the PLT, goes by the name of its section.
static struct site site_in_section(struct atlas *atlas, uint32_t address) {
    const struct image *image = &atlas->code.image;
    VEC_EACH (section, image->sections)
        if (span_holds(section->span, address))
            return (struct site){.symbol = atlas->text = text_of("[%s]", section->name),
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

static struct source_line line_at(Dwarf_Die function, Dwarf_Addr address) {
    Dwarf_Die unit;
    Dwarf_Line *row = dwarf_getsrc_die(dwarf_diecu(&function, &unit, NULL, NULL), address);
    int number = 0;
    dwarf_lineno(row, &number);
    return (struct source_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)number};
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

static const struct source *source_of(const struct atlas *atlas, const struct chunk *chunk) {
    return &atlas->sources[chunk - atlas->code.chunks.items];
}

static struct site site_in_chunk(struct atlas *atlas, const struct chunk *chunk, uint32_t address) {
    const struct chunk *function = function_of(atlas, chunk);
    const struct source *own = source_of(atlas, chunk), *source = source_of(atlas, function);
    uint64_t base = atlas->code.image.base;
    struct site site = {.symbol = function->symbol,
                        .address = base + function->span.address,
                        .declared = {source->file, source->line}};
    if (own->entry.addr) {
        site.here = line_at(own->entry, base + address - own->bias);
        site.inlined = atlas->text = inlined_at(own->entry, base + address - own->bias);
    }
    return site;
}

struct site atlas_find(struct atlas *atlas, uint32_t offset) {
    free(atlas->text);
    atlas->text = NULL;
    uint32_t address = image_code_address(&atlas->code.image, offset);
    const struct chunk *chunk = chunk_holding(&atlas->code, address);
    struct site site;
    if ((!chunk || !source_of(atlas, chunk)->entry.addr) &&
        go_table_find(&atlas->go, atlas->code.image.base + address, &site))
        return site;
    return chunk ? site_in_chunk(atlas, chunk, address) : site_in_section(atlas, address);
}

void atlas_close(struct atlas *atlas) {
    free(atlas->sources);
    free(atlas->build_id);
    free(atlas->text);
    code_free(&atlas->code);
    free(atlas);
}
