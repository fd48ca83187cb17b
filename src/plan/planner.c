// Runs the passes, and packs what they made into one block.
#include "plan/planner.h"

#include "code/sources.h"
#include "plan/passes.h"
#include "plan/stubs.h"
#include "protocol/arena.h"

#include <string.h>
#include <sys/mman.h>

struct packer {
    struct plan header;
    VEC(uint8_t) block;
    VEC(char) texts;
    VEC(struct plan_function) functions;
    VEC(uint16_t) places;
    VEC(struct plan_part) parts;
    struct map files; // libdw keeps one copy of each name in a unit
};

static uint32_t add_text(struct packer *packer, const char *text) {
    if (!text)
        return 0;
    size_t start = packer->texts.count, size = strlen(text) + 1;
    VEC_RESERVE(packer->texts, start + size);
    memcpy(packer->texts.items + start, text, size);
    packer->texts.count += size;
    return (uint32_t)start;
}

static uint32_t add_shared_text(struct packer *packer, const char *text) {
    uint32_t *known = map_at(&packer->files, (uintptr_t)text, 0);
    if (*known == NONE)
        *known = add_text(packer, text);
    return *known;
}

// Starts a table, or adds to the last one.
static void append(struct packer *packer, struct plan_table *table, const void *items, size_t count,
                   size_t size) {
    size_t start = packer->block.count;
    if (!table->offset) {
        start = (start + CODE_ALIGNMENT - 1) / CODE_ALIGNMENT * CODE_ALIGNMENT;
        table->offset = (uint32_t)start;
    }
    VEC_RESERVE(packer->block, start + count * size);
    memset(packer->block.items + packer->block.count, 0, start - packer->block.count);
    if (count)
        memcpy(packer->block.items + start, items, count * size);
    packer->block.count = start + count * size;
    table->count += (uint32_t)count;
}

#define APPEND(packer, table, vec)                                                                 \
    append(packer, &(packer)->header.table, (vec).items, (vec).count, sizeof *(vec).items)

static void add_function(struct packer *packer, struct chunk *chunk, struct source source) {
    uint32_t flags = chunk->flags | (source.inlined ? PLAN_INLINED : 0U) |
                     (chunk->probing == FRAMELESS ? PLAN_FRAMELESS : 0U);
    struct plan_function function = {
        .span = {chunk->span.address, chunk->span.size - chunk->padding},
        .line = source.line,
        .flags = flags};
    function.symbol = add_text(packer, chunk->symbol);
    function.aliases = add_text(packer, chunk->aliases);
    function.file = add_shared_text(packer, source.file);
    function.skipped = add_shared_text(packer, chunk->skipped);
    chunk->function = (uint32_t)VEC_PUSH(packer->functions, function);
    VEC_PUSH(packer->places, chunk->place | (chunk->only_jumps ? ONLY_JUMPS : 0));
}

static void list_functions(struct packer *packer, struct code *code) {
    bool whole = code->options->scope == SCOPE_ALL;
    VEC_EACH (chunk, code->chunks)
        if (chunk->listed)
            add_function(packer, chunk, code->sources[chunk_number(code, chunk)]);
    VEC_EACH (stray, code->strays)
        if (whole)
            add_function(packer, stray, (struct source){0});
    packer->header.lacks_debug_info = code->lacks_debug_info;
    packer->header.remarks = add_text(packer, code->remarks);
}

static void list_parts(struct packer *packer, const struct code *code) {
    VEC_EACH (chunk, code->chunks) {
        const struct chunk *owner =
            chunk->fragment && chunk->owner != NONE ? &code->chunks.items[chunk->owner] : NULL;
        if (!chunk->listed)
            VEC_PUSH(
                packer->parts,
                (struct plan_part){chunk->span, owner && owner->listed ? owner->function : NONE});
    }
}

#define APPEND_SECTIONS(packer, table, stubs, part)                                                \
    for (int name = 0; name < SECTIONS; name++)                                                    \
        for (size_t i = 0; i < (stubs).count; i++)                                                 \
    APPEND(packer, table, (stubs).outs[i].sections[name].part)

static void pack_stubs(struct packer *packer, const struct code *code) {
    append(packer, &packer->header.code, NULL, 0, 1);
    struct stubs stubs;
    stubs_write(&stubs, code, packer->header.code.offset);
    APPEND_SECTIONS(packer, code, stubs, bytes);
    APPEND_SECTIONS(packer, origins, stubs, origins);
    APPEND_SECTIONS(packer, fixups, stubs, fixups);
    APPEND(packer, patches, stubs.patches->list);
    stubs_free(&stubs);
}

// Until the functions are numbered, a range names its host.
static void pack_ranges(struct packer *packer, struct code *code) {
    VEC_EACH (range, code->ranges)
        range->function = code->chunks.items[range->function].function;
    APPEND(packer, ranges, code->ranges);
}

static void add_build_id(struct packer *packer, const struct image *image) {
    char *build_id = image_build_id(image);
    packer->header.build_id = add_text(packer, build_id);
    free(build_id);
}

static bool has_text_relocations(const struct image *image) {
    const struct section *section = image_section(image, ".dynamic");
    Elf_Data *data = section ? elf_getdata(section->handle, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    return false;
}

static bool describe_module(struct packer *packer, const struct image *image, struct error *error) {
    struct plan *header = &packer->header;
    size_t count = 0;
    add_build_id(packer, image);
    header->base = image->base;
    header->module_size = image->reach > image->size ? image->reach : image->size;
    VEC_EACH (segment, image->segments) {
        if (!(segment->flags & PF_X) || !segment->span.size)
            continue;
        if (count == PLAN_SEGMENTS)
            return fail(error, "it has more than %d segments of code", PLAN_SEGMENTS);
        header->segments[count++] = (struct plan_segment){
            segment->span, PROT_READ | PROT_EXEC | (segment->flags & PF_W ? PROT_WRITE : 0)};
    }
    if (is_go(image->elf))
        return fail(error, GO_REFUSAL);
    return !has_text_relocations(image) || fail(error, "the loader rewrites its code");
}

bool decide_probes(struct code *code, analyser *analyse, struct error *error) {
    code_outline(code);
    if (code->chunks.count + code->strays.count >= ARENA_FUNCTIONS)
        return fail(error, "it has more than %d functions", ARENA_FUNCTIONS);
    analyse(code);
    choose_functions(code);
    choose_sites(code);
    return true;
}

struct plan *plan_make(int file, const char *path, const struct plan_options *options,
                       analyser *analyse) {
    struct packer packer = {0};
    struct plan_table start = {0};
    append(&packer, &start, &packer.header, 1, sizeof packer.header);
    append(&packer, &start, &(struct block_label){0}, 1, sizeof(struct block_label));
    add_text(&packer, "");

    struct code code = {.file = file, .options = options};
    struct error error;
    if (image_open(&code.image, file, path, options->scope == SCOPE_ALL, &error) &&
        describe_module(&packer, &code.image, &error) && decide_probes(&code, analyse, &error)) {
        list_functions(&packer, &code);
        list_parts(&packer, &code);
        pack_stubs(&packer, &code);
        pack_ranges(&packer, &code);
    } else {
        packer.header.refusal = add_text(&packer, error.text);
    }
    packer.header.plt = code.plt;
    packer.header.signal_return = code.signal_return;
    packer.header.tid_offset = code.tid_offset;
    code_free(&code);

    APPEND(&packer, places, packer.places);
    APPEND(&packer, functions, packer.functions);
    if (options->scope == SCOPE_ALL && !packer.header.refusal)
        APPEND(&packer, parts, packer.parts);
    APPEND(&packer, texts, packer.texts);
    packer.header.size = (uint32_t)packer.block.count;
    memcpy(packer.block.items, &packer.header, sizeof packer.header);
    VEC_FREE(packer.functions);
    VEC_FREE(packer.places);
    VEC_FREE(packer.parts);
    VEC_FREE(packer.texts);
    map_free(&packer.files);
    return (struct plan *)packer.block.items;
}

const char *plan_text(const struct plan *plan, uint32_t text) {
    return text && text < plan->texts.count ? (const char *)PLAN_TABLE(plan, texts) + text : NULL;
}
