// Finds the functions that other modules can name. A library calls its own through the PLT, in case
// another module replaces them, and such calls can skip both the PLT and the gate where none has.
#include "code/machine.h"

#include <string.h>

static uint32_t *chunk_named(struct map *names, const char *name) {
    size_t length = strlen(name);
    return map_at(names, hash_bytes(HASH_START, name, length), length);
}

static void read_dynamic_symbols(struct code *code, struct map *names) {
    const struct section *section = image_section(&code->image, ".dynsym");
    if (!section)
        return;
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        struct chunk *chunk = symbol.st_shndx == SHN_UNDEF
                                  ? NULL
                                  : chunk_at(code, image_address(&code->image, symbol.st_value));
        const char *name =
            chunk ? elf_strptr(code->image.elf, section->header.sh_link, symbol.st_name) : NULL;
        if (!name)
            continue;
        chunk->visible = true;
        *chunk_named(names, name) = chunk_number(code, chunk);
    }
}

// The name is only a hint, since the stub compares the slot with the function's address.
static void note_own_function_behind(struct code *code, struct map *names,
                                     const struct instruction *branch) {
    uint32_t slot = machine_slot(code, branch), import = map_get(&code->slots, slot, 0);
    uint32_t number = import == NONE ? NONE : *chunk_named(names, code->imports.items[import]);
    if (number == NONE || code->chunks.items[number].plt_entry)
        return;
    code->chunks.items[number].plt_entry = branch->target;
    code->chunks.items[number].plt_slot = slot;
}

void index_exports(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        if (chunk->plt_entry)
            *map_at(&code->behind_plt, chunk->plt_entry, 0) = chunk_number(code, chunk);
}

void find_exports(struct code *code) {
    struct map names = {0}, seen = {0};
    read_dynamic_symbols(code, &names);
    VEC_EACH (crossing, code->crossings) {
        if (!span_holds(code->plt, crossing->target) || map_get(&seen, crossing->target, 0) != NONE)
            continue;
        *map_at(&seen, crossing->target, 0) = true;
        note_own_function_behind(code, &names, branch_of(code, crossing));
    }
    map_free(&names);
    map_free(&seen);
    index_exports(code);
}

struct chunk *chunk_named_by_plt(const struct code *code, const struct instruction *branch) {
    uint32_t number = span_holds(code->plt, branch->target) && !branch->reference
                          ? map_get(&code->behind_plt, branch->target, 0)
                          : NONE;
    return number == NONE ? NULL : &code->chunks.items[number];
}
