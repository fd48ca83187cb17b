#include "plan/code.h"

enum { RANK_BYTES = 64 };

static uint32_t ranked_size(const struct code *code) {
    if (!code->chunks.count)
        return 0;
    const struct chunk *last = &code->chunks.items[code->chunks.count - 1];
    return last->span.address + last->span.size;
}

void code_rank(struct code *code) {
    uint32_t count = ranked_size(code) / RANK_BYTES + 1, before = 0, chunk = 0;
    code->ranks = zeroed(count, sizeof *code->ranks);
    VEC_EACH (instruction, code->instructions)
        code->ranks[instruction->address / RANK_BYTES].starts |=
            1ULL << instruction->address % RANK_BYTES;
    for (uint32_t i = 0; i < count; i++) {
        while (chunk + 1 < code->chunks.count &&
               code->chunks.items[chunk + 1].span.address <= i * RANK_BYTES)
            chunk++;
        code->ranks[i].before = before;
        code->ranks[i].chunk = chunk;
        before += (uint32_t)__builtin_popcountll(code->ranks[i].starts);
    }
}

struct instruction *instruction_at(const struct code *code, uint32_t address) {
    if (address >= ranked_size(code))
        return NULL;
    const struct rank *rank = &code->ranks[address / RANK_BYTES];
    uint64_t bit = 1ULL << address % RANK_BYTES;
    if (!(rank->starts & bit))
        return NULL;
    return &code->instructions
                .items[rank->before + (uint32_t)__builtin_popcountll(rank->starts & (bit - 1))];
}

struct chunk *chunk_holding(const struct code *code, uint32_t address) {
    if (address >= ranked_size(code))
        return NULL;
    struct chunk *chunk = &code->chunks.items[code->ranks[address / RANK_BYTES].chunk];
    while (chunk->span.address + chunk->span.size <= address)
        chunk++;
    return span_holds(chunk->span, address) ? chunk : NULL;
}

struct chunk *chunk_at(const struct code *code, uint32_t address) {
    struct chunk *chunk = chunk_holding(code, address);
    return chunk && chunk->span.address == address ? chunk : NULL;
}

void code_free(struct code *code) {
    image_close(&code->image);
    VEC_EACH (text, code->texts)
        free(*text);
    VEC_FREE(code->texts);
    VEC_FREE(code->chunks);
    VEC_FREE(code->instructions);
    VEC_FREE(code->edges);
    VEC_FREE(code->entrances);
    VEC_FREE(code->pointers);
    VEC_FREE(code->initialisers);
    VEC_FREE(code->strays);
    VEC_FREE(code->imports);
    map_free(&code->slots);
    map_free(&code->bound);
    map_free(&code->islands);
    free(code->ranks);
}
