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
        int line = 0;
        Dwarf_Attribute attribute;
        Dwarf_Word inlining = DW_INL_not_inlined;
        dwarf_decl_line(function, &line);
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_inline, &attribute), &inlining);
        search->sources[chunk - search->code->chunks.items] =
            (struct source){dwarf_decl_file(function), (uint32_t)line,
                            inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined,
                            *function, search->bias};
    }
    return DWARF_CB_OK;
}

struct source *find_sources(const struct code *code) {
    struct search search = {code, zeroed(code->chunks.count, sizeof *search.sources), 0};
    for (Dwarf_Die *unit = NULL;
         (unit = dwfl_module_nextcu(code->image.module, unit, &search.bias));)
        dwarf_getfuncs(unit, visit, &search, 0);
    return search.sources;
}
