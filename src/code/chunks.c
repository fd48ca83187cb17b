// Finds the ranges of code, from symbols and from unwind entries.
#include "code/code.h"
#include "code/known_names.h"
#include "elf/unwind_tables.h"
#include "names/aliases.h"

#include <stdio.h>
#include <string.h>

typedef VEC(struct chunk) chunks_t;

static bool is_plt(const char *section) {
    return strncmp(section, ".plt", 4) == 0 || strcmp(section, ".iplt") == 0;
}

static void find_plt(struct code *code) {
    VEC_EACH (section, code->image.sections) {
        if (!is_plt(section->name) || !section->span.size)
            continue;
        if (!code->plt.size)
            code->plt.address = section->span.address;
        else if (!is_plt(section[-1].name))
            return;
        code->plt.size = section->span.address + section->span.size - code->plt.address;
    }
}

static const char *keep_text(struct code *code, char *text) {
    VEC_PUSH(code->texts, text);
    return text;
}

// A symbol table may give a name its version, as in memcpy@GLIBC_2.2.5.
static const char *unversioned(struct code *code, const char *name) {
    const char *version = strchr(name, '@');
    if (!version)
        return name;
    return keep_text(code, text_of("%.*s", (int)(version - name), name));
}

static void note_thread_id(struct code *code, uint32_t address) {
    struct {
        uint32_t bits, count, offset;
    } field; // glibc describes it so for debuggers
    if (image_read(&code->image, address, &field, sizeof field) && field.bits == 32)
        code->tid_offset = field.offset;
}

static void add_symbols(struct code *code, chunks_t *found) {
    int count = dwfl_module_getsymtab(code->image.module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr value;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(code->image.module, i, &symbol, &value, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF || section == SHN_ABS ||
            section == (GElf_Word)-1)
            continue;
        uint32_t address = image_address(&code->image, value), type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_OBJECT && strcmp(name, "_thread_db_pthread_tid") == 0)
            note_thread_id(code, address);
        if (type == STT_TLS || !image_is_code(&code->image, address))
            continue;
        if (type != STT_FUNC && type != STT_GNU_IFUNC) {
            VEC_PUSH(code->entrances, address);
            continue;
        }
        name = unversioned(code, name);
        VEC_PUSH(*found,
                 (struct chunk){
                     .span = {address, (uint32_t)symbol.st_size},
                     .symbol = name,
                     .aliases = symbol.st_size && is_own_name(name, symbol.st_info) ? name : NULL,
                     .exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
                     .resolver = type == STT_GNU_IFUNC});
    }
}

// Of a function's names, the one that its users would know.
static int compare_names(const struct chunk *a, const struct chunk *b) {
    if (!a->symbol || !b->symbol)
        return !a->symbol - !b->symbol;
    if (a->resolver != b->resolver) // an indirect function's symbol names what it resolves to
        return a->resolver - b->resolver;
    if (a->exported != b->exported)
        return b->exported - a->exported;
    int order = (int)strspn(a->symbol, "_") - (int)strspn(b->symbol, "_");
    if (!order)
        order = (int)strlen(a->symbol) - (int)strlen(b->symbol);
    return order ? order : strcmp(a->symbol, b->symbol);
}

static int by_address(const void *left, const void *right) {
    const struct chunk *a = left, *b = right;
    if (a->span.address != b->span.address)
        return a->span.address < b->span.address ? -1 : 1;
    return compare_names(a, b);
}

static void absorb_alias(struct chunk *chunk, const struct chunk *alias) {
    if (alias->span.size > chunk->span.size)
        chunk->span.size = alias->span.size;
    chunk->unwinds |= alias->unwinds;
    chunk->resolver |= alias->resolver;
    if (alias->handlers)
        chunk->handlers = alias->handlers;
}

// The names of the other functions that a linker or compiler folded into the first. Until now, each
// has held its own name as its alias, if it is to be listed. Variants stand together.
static const char *join_aliases(struct code *code, const struct chunk *first,
                                const struct chunk *end) {
    VEC(char) joined = {0};
    const char *last = first->symbol;
    for (const struct chunk *other = first + 1; other < end; other++) {
        const char *name = other->aliases;
        if (!name || is_variant_of(name, last) || is_variant_of(name, first->symbol))
            continue;
        VEC_RESERVE(joined, joined.count + strlen(name) + 2);
        joined.count +=
            (size_t)sprintf(joined.items + joined.count, joined.count ? "\n%s" : "%s", name);
        last = name;
    }
    return joined.count ? keep_text(code, joined.items) : NULL;
}

static void add_stray(struct code *code, struct chunk chunk, const char *reason) {
    chunk.skipped = reason;
    if (chunk.symbol && !is_start_up_code(chunk.symbol))
        VEC_PUSH(code->strays, chunk);
}

static void add_chunk(struct code *code, struct chunk chunk, const struct section *meters) {
    struct chunk *last = code->chunks.count ? &code->chunks.items[code->chunks.count - 1] : NULL;
    uint32_t address = chunk.span.address;
    if (span_holds(code->plt, address) || (meters && span_holds(meters->span, address)))
        return;
    if (code->chunks.count && span_holds(last->span, address)) {
        VEC_PUSH(code->entrances, address);
        add_stray(code, chunk, "it starts inside another function");
        if (chunk.handlers || chunk.span.size > last->span.address + last->span.size - address)
            last->unsafe = "it overlaps another function";
    } else if (!chunk.span.size || !image_is_code(&code->image, address) ||
               !image_bytes(&code->image, address, chunk.span.size)) {
        VEC_PUSH(code->entrances, address);
        add_stray(code, chunk, "its size is not known");
    } else {
        chunk.owner = chunk.function = NONE;
        if (code->image.headerless)
            chunk.unsafe = "its file has no section headers";
        VEC_PUSH(code->chunks, chunk);
    }
}

// Start-up code has no sizes, but its padding may be the only room near a small program's code.
static void measure_start_up_code(struct chunk *chunk, const struct chunk *next) {
    enum { MOST_SIZE = 64 };
    uint32_t distance = next->span.address - chunk->span.address;
    if (!chunk->span.size && distance <= MOST_SIZE && is_start_up_code(chunk->symbol))
        chunk->span.size = distance;
}

// The loader has a return from signal handlers too, which it never uses.
static bool is_libc(const chunks_t *found) {
    VEC_EACH (chunk, *found)
        if (chunk->exported && strcmp(chunk->symbol, "__libc_start_main") == 0)
            return true;
    return false;
}

void find_chunks(struct code *code) {
    chunks_t found = {0};
    find_plt(code);
    add_symbols(code, &found);
    unwind_entries_t entries = read_unwind_entries(&code->image);
    VEC_EACH (entry, entries) {
        if (!entry->ends_signals)
            VEC_PUSH(found, (struct chunk){
                                .span = entry->span, .handlers = entry->handlers, .unwinds = true});
        else if (code->tid_offset || is_libc(&found))
            code->signal_return = entry->span.address + 1;
    }
    VEC_FREE(entries);
    VEC_SORT(found, by_address);
    const struct section *meters = image_section(&code->image, "tare_text");
    for (size_t i = 0; i < found.count;) {
        const struct chunk *first = &found.items[i];
        struct chunk chunk = *first;
        while (++i < found.count && found.items[i].span.address == chunk.span.address)
            absorb_alias(&chunk, &found.items[i]);
        chunk.aliases = join_aliases(code, first, found.items + i);
        if (i < found.count)
            measure_start_up_code(&chunk, &found.items[i]);
        add_chunk(code, chunk, meters);
    }
    VEC_FREE(found);
}
