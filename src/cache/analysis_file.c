// The identity, then each table as a frame of zstd with its checksum.
#include "cache/analysis_file.h"

#include "base/file.h"
#include "code/sources.h"

#include <string.h>
#include <zstd.h>

// What an instruction is, but for its address and its target. A module has a few thousand.
struct shape {
    uint8_t bytes[sizeof(struct instruction) - offsetof(struct instruction, marks)];
};

// An instruction's code is its shape's number, doubled, plus one if it has a target.
enum { MOST_SHAPES = UINT16_MAX / 2 };

// Texts are offsets in their table, where 0 is none. The remarks come first, and may be empty.
enum { REMARKS = 1 };

struct stored_chunk {
    struct chunk chunk; // without its pointers
    uint32_t unsafe, file, line, inlined;
};

struct tables {
    VEC(char) texts;
    VEC(struct stored_chunk) chunks;
    VEC(struct shape) shapes;
    VEC(uint16_t) codes;
    VEC(uint32_t) distances; // to the targets
    edges_t crossings, edges;
};

#define EACH_TABLE(each)                                                                           \
    each(texts) each(chunks) each(shapes) each(codes) each(distances) each(crossings) each(edges)

static void tables_free(struct tables *tables) {
#define FREE_TABLE(name) VEC_FREE(tables->name);
    EACH_TABLE(FREE_TABLE)
}

static uint32_t add_text(struct tables *tables, struct map *known, const char *text) {
    if (!text)
        return 0;
    uint32_t *offset = map_at(known, (uintptr_t)text, 0);
    if (*offset == NONE) {
        *offset = (uint32_t)tables->texts.count;
        do
            VEC_PUSH(tables->texts, *text);
        while (*text++);
    }
    return *offset;
}

static void pack_chunks(struct tables *tables, struct map *texts, const struct code *code) {
    VEC_RESERVE(tables->chunks, code->chunks.count);
    VEC_EACH (chunk, code->chunks) {
        const struct source *source = &code->sources[chunk_number(code, chunk)];
        struct stored_chunk stored = {*chunk, add_text(tables, texts, chunk->unsafe),
                                      add_text(tables, texts, source->file), source->line,
                                      source->inlined};
        stored.chunk.symbol = stored.chunk.aliases = stored.chunk.unsafe = NULL;
        VEC_PUSH(tables->chunks, stored);
    }
}

static bool pack_instructions(struct tables *tables, const struct code *code) {
    struct map shapes = {0};
    VEC_RESERVE(tables->codes, code->instructions.count);
    VEC_EACH (instruction, code->instructions) {
        union {
            struct shape shape;
            uint64_t key;
        } own = {.key = 0};
        _Static_assert(sizeof own == sizeof own.key, "the key holds the shape");
        memcpy(&own.shape, &instruction->marks, sizeof own.shape);
        size_t number = (size_t)(ROW_AT(map_at(&shapes, own.key, 0), tables->shapes, own.shape) -
                                 tables->shapes.items);
        bool has_target = instruction->target != NONE;
        VEC_PUSH(tables->codes, (uint16_t)(2 * number + has_target));
        if (has_target)
            VEC_PUSH(tables->distances, instruction->target - instruction->address);
    }
    map_free(&shapes);
    return tables->shapes.count <= MOST_SHAPES;
}

static bool write_table(int file, const void *items, size_t size) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    size_t room = ZSTD_compressBound(size);
    char *frame = zeroed(1, room);
    size_t length = ZSTD_compress2(context, frame, room, items, size);
    bool written = !ZSTD_isError(length) && write_all(file, frame, length);
    free(frame);
    ZSTD_freeCCtx(context);
    return written;
}

bool analysis_write(int file, const struct code *code, uint64_t identity) {
    struct tables tables = {0};
    struct map texts = {0};
    VEC_PUSH(tables.texts, '\0');
    add_text(&tables, &texts, code->remarks ? code->remarks : "");
    pack_chunks(&tables, &texts, code);
    bool written = pack_instructions(&tables, code) && write_all(file, &identity, sizeof identity);
    struct tables all = tables;
    all.crossings = code->crossings;
    all.edges = code->edges;
#define WRITE_TABLE(name)                                                                          \
    written = written && write_table(file, all.name.items, all.name.count * sizeof *all.name.items);
    EACH_TABLE(WRITE_TABLE)
    tables_free(&tables);
    map_free(&texts);
    return written;
}

struct reader {
    const uint8_t *next, *end;
    bool failed;
};

// Returns its items, to be freed.
static void *read_table(struct reader *reader, size_t item_size, size_t *count) {
    enum { MOST_RATIO = 1 << 16 }; // of zstd's, so that damage cannot ask for all memory
    size_t left = (size_t)(reader->end - reader->next);
    size_t length = ZSTD_findFrameCompressedSize(reader->next, left);
    unsigned long long size = ZSTD_getFrameContentSize(reader->next, left);
    reader->failed |= ZSTD_isError(length) || size / MOST_RATIO > length;
    if (reader->failed)
        return NULL;
    *count = size / item_size;
    void *items = zeroed_densely(*count, item_size);
    reader->failed = ZSTD_decompress(items, *count * item_size, reader->next, length) != size;
    reader->next += length;
    return items;
}

static const char *text_at(const struct tables *tables, uint32_t offset) {
    return tables->texts.items[offset] ? tables->texts.items + offset : NULL;
}

static void unpack_chunks(const struct tables *tables, struct code *code) {
    code->sources = zeroed(code->chunks.count, sizeof *code->sources);
    VEC_EACH (chunk, code->chunks) {
        struct stored_chunk stored = tables->chunks.items[chunk_number(code, chunk)];
        stored.chunk.symbol = chunk->symbol;
        stored.chunk.aliases = chunk->aliases;
        stored.chunk.unsafe = text_at(tables, stored.unsafe);
        *chunk = stored.chunk;
        code->sources[chunk_number(code, chunk)] = (struct source){
            .file = text_at(tables, stored.file), .line = stored.line, .inlined = stored.inlined};
    }
}

static void unpack_instructions(const struct tables *tables, struct code *code) {
    const uint16_t *next = tables->codes.items;
    const uint32_t *distance = tables->distances.items;
    code->instructions.count = code->instructions.capacity = tables->codes.count;
    code->instructions.items = zeroed_densely(tables->codes.count, sizeof(struct instruction));
    VEC_EACH (chunk, code->chunks) {
        uint32_t address = chunk->span.address;
        EACH_INSTRUCTION (instruction, code, chunk) {
            instruction->address = address;
            instruction->target = *next % 2 ? address + *distance++ : NONE;
            memcpy(&instruction->marks, &tables->shapes.items[*next++ / 2], sizeof(struct shape));
            address += instruction->length;
        }
    }
}

// Takes what it keeps from the tables.
static void unpack(struct tables *tables, struct code *code) {
    unpack_chunks(tables, code);
    unpack_instructions(tables, code);
    code->remarks = text_at(tables, REMARKS);
    code->crossings = tables->crossings;
    code->edges = tables->edges;
    VEC_PUSH(code->texts, tables->texts.items);
    tables->texts.items = NULL;
    tables->crossings = tables->edges = (edges_t){0};
    code_rank(code);
    index_exports(code);
}

bool analysis_read(int file, struct code *code, uint64_t identity) {
    bytes_t bytes = {0};
    if (!read_until(file, &bytes, sizeof identity) || bytes.count < sizeof identity ||
        memcmp(bytes.items, &identity, sizeof identity) != 0 ||
        !read_until(file, &bytes, SIZE_MAX)) {
        VEC_FREE(bytes);
        return false;
    }
    struct reader reader = {bytes.items + sizeof identity, bytes.items + bytes.count, false};
    struct tables tables = {0};
#define READ_TABLE(name)                                                                           \
    tables.name.items = read_table(&reader, sizeof *tables.name.items, &tables.name.count);        \
    tables.name.capacity = tables.name.count;
    EACH_TABLE(READ_TABLE)
    VEC_FREE(bytes);
    bool whole = !reader.failed && tables.chunks.count == code->chunks.count;
    if (whole)
        unpack(&tables, code);
    tables_free(&tables);
    return whole;
}
