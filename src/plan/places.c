// Gives each function its place in its callers' rows; see protocol/rows.h. This is the colouring of
// a graph: functions that have a caller in common get different places, as low as they can be.
#include "base/compare.h"
#include "code/worklist.h"
#include "plan/passes.h"
#include "protocol/probe.h"

// Callers that cannot be seen have callees of their own, mostly in these ranges.
enum { PROGRAM_PLACES = 64, PLUGIN_SPREAD = 32, LIBRARY_START = FIRST_PLACES / 2 };

struct place_set {
    uint64_t words[FIRST_PLACES / 64];
};

struct callee {
    uint32_t chunk, callers;
};

static edges_t calls_between_probes(const struct code *code) {
    edges_t calls = {0};
    VEC_EACH (crossing, code->crossings) {
        uint32_t from = code->chunks.items[crossing->from].host;
        const struct chunk *to = crossing->to == NONE
                                     ? chunk_behind_plt(code, branch_of(code, crossing))
                                     : &code->chunks.items[crossing->to];
        if (from != NONE && to && to->probing)
            VEC_PUSH(calls, (struct edge){.from = from, .to = chunk_number(code, to)});
    }
    return calls;
}

static int most_called_first(const void *left, const void *right) {
    const struct callee *a = left, *b = right;
    return COMPARE_KEYS((b->callers, a->chunk), (a->callers, b->chunk));
}

// Those that any function may call take turns over the whole range.
static uint32_t lowest_place(const struct chunk *chunk, const struct callee *callee,
                             bool is_program, uint32_t *turn) {
    if (chunk->address_taken || !callee->callers || (chunk->visible && !is_program))
        return PROGRAM_PLACES + (*turn)++ % (FIRST_PLACES - PROGRAM_PLACES);
    if (!is_program)
        return LIBRARY_START;
    return chunk->visible ? callee->chunk % PLUGIN_SPREAD : 0;
}

static uint16_t first_free(const struct place_set *taken, uint32_t lowest) {
    for (uint32_t i = 0; i < FIRST_PLACES; i++) {
        uint32_t place = (lowest + i) % FIRST_PLACES;
        if (!(taken->words[place / 64] >> place % 64 & 1))
            return (uint16_t)place;
    }
    return (uint16_t)lowest;
}

static uint16_t take_place(struct place_set *rows, const struct worklist *callers, uint32_t chunk,
                           uint32_t lowest) {
    struct place_set taken = {0};
    EACH_EDGE (call, *callers, chunk)
        for (size_t i = 0; i < COUNT_OF(taken.words); i++)
            taken.words[i] |= rows[call->from].words[i];
    uint16_t place = first_free(&taken, lowest);
    EACH_EDGE (call, *callers, chunk)
        rows[call->from].words[place / 64] |= 1ULL << place % 64;
    return place;
}

void find_places(struct code *code) {
    edges_t calls = calls_between_probes(code);
    struct worklist callers = worklist_begin(code, &calls, AGAINST_EDGES);
    VEC(struct callee) callees = {0};
    for (uint32_t number = 0; number < code->chunks.count; number++) {
        struct callee callee = {number, 0};
        EACH_EDGE (call, callers, number)
            callee.callers++;
        if (code->chunks.items[number].probing)
            VEC_PUSH(callees, callee);
    }
    VEC_SORT(callees, most_called_first);

    struct place_set *rows = zeroed(code->chunks.count, sizeof *rows);
    bool is_program = image_section(&code->image, ".interp") && !code->is_glibc;
    uint32_t turn = 0;
    VEC_EACH (callee, callees) {
        struct chunk *chunk = &code->chunks.items[callee->chunk];
        chunk->place = take_place(rows, &callers, callee->chunk,
                                  lowest_place(chunk, callee, is_program, &turn));
    }
    free(rows);
    worklist_take(&callers);
    VEC_FREE(callees);
    VEC_FREE(calls);
}
