#include "code/sources.h"

#include <dwarf.h>

struct search {
    const struct code *code;
    struct source *sources;
    Dwarf_Addr bias;
};

static int visit(Dwarf_Die *function, void *context) {
    const struct search *search = context;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        const struct chunk *chunk =
            chunk_at(search->code, image_address(&search->code->image, start + search->bias));
        if (!chunk)
            continue;
        Dwarf_Attribute attribute;
        Dwarf_Word inlining = DW_INL_not_inlined;
        struct source_line declared = declared_at(function);
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_inline, &attribute), &inlining);
        search->sources[chunk - search->code->chunks.items] = (struct source){
            declared.file, declared.line,
            inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined, *function};
    }
    return DWARF_CB_OK;
}

// Assembly, and code built with line tables only, has lines and no description of its functions.
static void use_first_lines(const struct code *code, const struct unit *unit, struct plan_span span,
                            struct source *sources) {
    const struct chunk *end = code->chunks.items + code->chunks.count;
    for (const struct chunk *chunk = chunk_at(code, span.address);
         chunk && chunk < end && span_holds(span, chunk->span.address); chunk++) {
        struct source *source = &sources[chunk - code->chunks.items];
        if (source->file)
            continue;
        struct source_line first = unit_line_at(&code->image, unit, chunk->span.address);
        source->file = first.file;
        source->line = first.line;
    }
}

void add_unit_sources(const struct code *code, const struct unit *unit, struct source *sources) {
    struct search search = {code, sources, unit->bias};
    Dwarf_Die contents;
    if (unit_contents(unit, &contents))
        dwarf_getfuncs(&contents, visit, &search, 0);
    struct plan_span span;
    for (struct span_cursor cursor = {0}; next_unit_span(&code->image, unit, &cursor, &span);)
        use_first_lines(code, unit, span, sources);
}
