#include "code/code.h"

static uint32_t ranked_size(const struct code *code) {
    if (!code->chunks.count)
        return 0;
    const struct chunk *last = &code->chunks.items[code->chunks.count - 1];
    return last->span.address + last->span.size;
}

void code_rank(struct code *code) {
    code->ranked_size = ranked_size(code);
    uint32_t count = code->ranked_size / RANK_BYTES + 1, before = 0, chunk = 0;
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

void code_free(struct code *code) {
    image_close(&code->image);
    VEC_EACH (text, code->texts)
        free(*text);
    VEC_FREE(code->texts);
    VEC_FREE(code->chunks);
    VEC_FREE(code->instructions);
    VEC_FREE(code->crossings);
    VEC_FREE(code->edges);
    VEC_FREE(code->entrances);
    VEC_FREE(code->pointers);
    VEC_FREE(code->initialisers);
    VEC_FREE(code->strays);
    VEC_FREE(code->imports);
    VEC_FREE(code->ranges);
    map_free(&code->slots);
    map_free(&code->bound);
    map_free(&code->islands);
    map_free(&code->behind_plt);
    free(code->sources);
    free(code->ranks);
}
