#include "symbols/fragments.h"

#include "code/far_branches.h"
#include "code/known_names.h"
#include "code/machine.h"

static bool may_be_fragment(const struct chunk *chunk) {
    return !chunk->symbol || is_cold_part(chunk->symbol);
}

static int by_ends(const void *left, const void *right) {
    const struct edge *a = left, *b = right;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static void note_branch(struct fragments *fragments, struct code *code, struct far_branch branch) {
    struct chunk *to = chunk_holding(code, branch.target);
    if (!to || span_holds(to->span, branch.address))
        return;
    const struct chunk *from = branch.is_call ? NULL : chunk_holding(code, branch.address);
    to->called |= branch.is_call && branch.target == to->span.address;
    if (from && may_be_fragment(to))
        VEC_PUSH(fragments->jumps,
                 (struct edge){.from = chunk_number(code, from), .to = chunk_number(code, to)});
}

static void find_jumps(struct fragments *fragments, struct code *code) {
    struct far_branch branch;
    fragments->decoder = decoder_create(&code->image);
    VEC_EACH (segment, code->image.segments)
        for (uint32_t at = 0; segment->flags & PF_X && next_far_branch(segment, &at, &branch);)
            note_branch(fragments, code, branch);
    VEC_SORT(fragments->jumps, by_ends);
}

struct evidence {
    bool jumps, jumps_to_start;
    bool like_a_part;            // conditionally, or to the middle
    const struct chunk *entered; // the last other chunk that is entered in its middle
};

// What the jumps from one chunk say of another.
static struct evidence read_jumps(struct fragments *fragments, const struct code *code,
                                  const struct chunk *from, const struct chunk *to) {
    struct evidence evidence = {0};
    const uint8_t *bytes = image_bytes(&code->image, from->span.address, from->span.size);
    struct instruction each;
    for (uint32_t at = 0;
         at < from->span.size && decode(fragments->decoder, bytes + at, from->span.size - at,
                                        from->span.address + at, &each);
         at += each.length) {
        const struct chunk *target =
            is_direct_jump(&each) ? chunk_holding(code, each.target) : NULL;
        if (!target || target == from)
            continue;
        bool to_middle = each.target != target->span.address;
        evidence.jumps |= target == to;
        evidence.jumps_to_start |= target == to && !to_middle;
        evidence.like_a_part |= target == to && (to_middle || each.kind == BRANCH);
        evidence.entered = to_middle ? target : evidence.entered;
    }
    return evidence;
}

static const struct edge *first_jump_to(const edges_t *jumps, uint32_t to) {
    size_t low = 0, high = jumps->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (jumps->items[middle].to < to)
            low = middle + 1;
        else
            high = middle;
    }
    return low < jumps->count ? &jumps->items[low] : NULL;
}

static const struct chunk *find_owner(struct fragments *fragments, const struct code *code,
                                      const struct chunk *chunk) {
    struct frame_rule rule = image_frame_rule(&code->image, chunk->span.address);
    bool is_sure =
        chunk->symbol || (rule.base != RULE_NONE && (rule.base != RULE_STACK || rule.offset));
    // One that is reached by a table or an exception shows its owner only by jumping back.
    const struct chunk *back = read_jumps(fragments, code, chunk, NULL).entered, *owner = NULL;
    bool like_a_part = back;
    uint32_t number = chunk_number(code, chunk), last = NONE;
    for (const struct edge *jump = first_jump_to(&fragments->jumps, number);
         jump && jump < fragments->jumps.items + fragments->jumps.count && jump->to == number;
         last = jump++->from) {
        const struct chunk *from = &code->chunks.items[jump->from];
        struct evidence evidence =
            jump->from == last ? (struct evidence){0} : read_jumps(fragments, code, from, chunk);
        if (!evidence.jumps)
            continue;
        // A function that only pointers lead to is entered in its middle by its own cold part.
        if (is_sure || owner || !evidence.jumps_to_start)
            return is_sure ? from : chunk;
        owner = from;
        like_a_part |= evidence.like_a_part;
    }
    if (is_sure)
        return back ? back : chunk;
    return owner && like_a_part ? owner : chunk;
}

const struct chunk *function_holding(struct fragments *fragments, struct code *code,
                                     struct chunk *chunk) {
    if (!may_be_fragment(chunk))
        return chunk;
    if (!fragments->decoder)
        find_jumps(fragments, code);
    if (chunk->owner == NONE)
        chunk->owner =
            chunk_number(code, chunk->called ? chunk : find_owner(fragments, code, chunk));
    return &code->chunks.items[chunk->owner];
}

void fragments_free(struct fragments *fragments) {
    free(fragments->decoder);
    VEC_FREE(fragments->jumps);
}
