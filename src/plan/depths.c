// Finds how deep the stack is at each call, and so which slots each function must fill.
#include "plan/depths.h"

#include "code/machine.h"
#include "code/shards.h"
#include "protocol/probe.h"

enum { UNREACHED = -1, VARIES = -2 };

// How far the stack pointer lies below the return address, at each instruction of one chunk.
struct tracking {
    VEC(int32_t) depths;
    int32_t at_switches, at_calls;
    bool changed;
};

static void merge(struct tracking *tracking, int32_t *known, int32_t depth) {
    int32_t merged = *known == UNREACHED || *known == depth ? depth : VARIES;
    if (depth != UNREACHED && merged != *known) {
        *known = merged;
        tracking->changed = true;
    }
}

static int32_t depth_after(const struct code *code, const struct instruction *instruction,
                           int32_t depth) {
    int32_t growth = 0;
    if (depth < 0 || !instruction->moves_stack)
        return depth;
    bool known = machine_stack_growth(code, instruction, &growth) &&
                 !__builtin_add_overflow(depth, growth, &depth);
    return known && depth >= 0 ? depth : VARIES;
}

static void sweep(const struct code *code, const struct chunk *chunk, struct tracking *tracking) {
    const struct instruction *first = first_of(code, chunk);
    int32_t *depths = tracking->depths.items;
    EACH_INSTRUCTION (instruction, code, chunk) {
        int32_t *depth = &depths[instruction - first];
        if (*depth == UNREACHED && instruction->marks & PINNED)
            merge(tracking, depth,
                  instruction->marks & RESUMES || tracking->at_switches == UNREACHED
                      ? tracking->at_calls
                      : tracking->at_switches);
        int32_t after = depth_after(code, instruction, *depth);
        const struct instruction *target = local_target(code, chunk, instruction);
        if (target)
            merge(tracking, &depths[target - first], after);
        if (falls_through(instruction) && instruction->kind != TRAP)
            merge(tracking, depth + 1, after);
        if (is_call(instruction))
            merge(tracking, &tracking->at_calls, after);
        else if (instruction->kind == JUMP_INDIRECT && !(instruction->marks & EXITS))
            merge(tracking, &tracking->at_switches, after);
    }
}

// An unwind table that counts from the frame pointer does not say where the stack pointer is, and
// some code has no table. Its pushes and subtractions are then followed from the entry.
static void track(const struct code *code, const struct chunk *chunk, struct tracking *tracking) {
    enum { MOST_SWEEPS = 16 };
    for (uint32_t i = chunk->first; i <= chunk->end; i++)
        VEC_PUSH(tracking->depths, UNREACHED);
    tracking->at_switches = tracking->at_calls = UNREACHED;
    tracking->depths.items[0] = chunk->fragment ? VARIES : 0;
    tracking->changed = true;
    for (int sweeps = 0; tracking->changed && sweeps < MOST_SWEEPS; sweeps++) {
        tracking->changed = false;
        sweep(code, chunk, tracking);
    }
    VEC_EACH (depth, tracking->depths)
        *depth = tracking->changed ? VARIES : *depth;
}

static struct plan_range range_for(const struct code *code, const struct chunk *chunk,
                                   const struct instruction *call, struct return_rule rule,
                                   struct tracking *tracking) {
    if (rule.base != RETURN_FROM_STACK && !code->chunks.items[chunk->host].frame_varies) {
        if (!tracking->depths.count)
            track(code, chunk, tracking);
        int32_t depth = tracking->depths.items[call - first_of(code, chunk)];
        if (depth >= 0)
            rule = (struct return_rule){.base = RETURN_FROM_STACK, .offset = depth};
    }
    bool usable =
        (rule.base == RETURN_FROM_STACK && rule.offset >= 0 && rule.offset < INT32_MAX / 2) ||
        rule.base == RETURN_FROM_FRAME;
    return (struct plan_range){.span.address = call->address,
                               .function = chunk->host,
                               .base = usable ? (uint8_t)rule.base : RETURN_UNKNOWN,
                               .offset = usable ? rule.offset : 0};
}

// A new range begins at each call that is unlike the one before.
static void add_ranges(struct code *code, const struct unwind_index *index, struct chunk *chunk,
                       struct tracking *tracking) {
    struct rule_reader reader;
    bool has_call = false;
    tracking->depths.count = 0;
    chunk->first_range =
        (uint32_t)VEC_PUSH(code->ranges, (struct plan_range){.span.address = chunk->span.address,
                                                             .function = chunk->host,
                                                             .begins = !chunk->fragment});
    if (chunk->calls)
        rules_open(&reader, index, chunk->span.address);
    EACH_INSTRUCTION (call, code, chunk) {
        if (!chunk->calls || !is_call(call))
            continue;
        struct plan_range *last = &code->ranges.items[code->ranges.count - 1],
                          range = range_for(code, chunk, call, rules_at(&reader, call->address),
                                            tracking);
        if (!has_call) {
            last->base = range.base;
            last->offset = range.offset;
        } else if (last->base != range.base || last->offset != range.offset) {
            VEC_PUSH(code->ranges, range);
        }
        has_call = true;
    }
    uint32_t end = chunk->span.address + chunk->span.size;
    for (size_t i = code->ranges.count; i-- > chunk->first_range;) {
        code->ranges.items[i].span.size = end - code->ranges.items[i].span.address;
        end = code->ranges.items[i].span.address;
    }
}

static void range_shard(struct shard *shard) {
    struct unwind_index index = image_unwind_index(&shard->code.image);
    struct tracking tracking = {0};
    for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++)
        if (chunk->host != NONE)
            add_ranges(&shard->code, &index, chunk, &tracking);
    VEC_FREE(tracking.depths);
}

static void find_ranges(struct code *code) {
    struct shards shards = shards_of(code, NULL);
    shards_run(&shards, range_shard);
    for (struct shard *shard = shards.items; shard < shards.items + shards.count; shard++) {
        for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++)
            chunk->first_range += (uint32_t)code->ranges.count;
        VEC_EACH (range, shard->code.ranges)
            VEC_PUSH(code->ranges, *range);
        VEC_FREE(shard->code.ranges);
    }
}

static uint32_t host_of(const struct code *code, const struct chunk *chunk) {
    enum { MOST_NESTING = 8 };
    if (chunk->unsafe)
        return NONE;
    for (int i = 0; i < MOST_NESTING && chunk->fragment && chunk->owner != NONE; i++)
        chunk = &code->chunks.items[chunk->owner];
    return chunk->probing ? chunk_number(code, chunk) : NONE;
}

static bool resizes_frame(const struct code *code, const struct chunk *chunk) {
    EACH_INSTRUCTION (instruction, code, chunk)
        if (instruction->moves_stack && machine_allocates(code, instruction))
            return true;
    return chunk->switches;
}

// Code that two functions share can rely only on their own slots, which lie in the same place.
static void forbid_depth(struct code *code, uint32_t host) {
    if (host != NONE) {
        code->chunks.items[host].depth = UINT16_MAX;
        code->chunks.items[host].fills_own_slot = true;
    }
}

static bool leaves_by_jump(const struct code *code, const struct chunk *chunk) {
    EACH_INSTRUCTION (instruction, code, chunk)
        if (instruction->kind != RETURN && needs_exit_probe(code, chunk, instruction))
            return true;
    return false;
}

#define EACH_RANGE(range, code, chunk)                                                             \
    for (struct plan_range *range = (code)->ranges.items + (chunk)->first_range;                   \
         range < (code)->ranges.items + (code)->ranges.count &&                                    \
         span_holds((chunk)->span, range->span.address);                                           \
         range++)

// The slot of a function's shallowest call is the one that none of its callees overwrites.
static void choose_depths(struct code *code) {
    VEC_EACH (range, code->ranges) {
        struct chunk *host = &code->chunks.items[range->function];
        int32_t depth = range->offset + SLOT_STEP;
        if (range->base == RETURN_FROM_STACK && depth <= MOST_DEPTH &&
            (!host->depth || depth < host->depth))
            host->depth = (uint16_t)depth;
    }
    VEC_EACH (edge, code->edges) {
        uint32_t from = code->chunks.items[edge->from].host, to = code->chunks.items[edge->to].host;
        if (from != to && to != NONE) {
            forbid_depth(code, from);
            forbid_depth(code, to);
        }
    }
    VEC_EACH (chunk, code->chunks)
        if (chunk->depth > MOST_DEPTH || (chunk->probing && is_counted_by_runtime(code, chunk)))
            chunk->depth = 0;
}

static void find_those_that_only_jump(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        chunk->only_jumps = chunk->probing && chunk->fills_own_slot && !chunk->calls &&
                            !chunk->runs_on && !chunk->switches;
    VEC_EACH (edge, code->edges)
        code->chunks.items[edge->from].only_jumps = code->chunks.items[edge->to].only_jumps = false;
}

void find_depths(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        chunk->host = host_of(code, chunk);
    VEC_EACH (chunk, code->chunks)
        if (chunk->host != NONE && resizes_frame(code, chunk))
            code->chunks.items[chunk->host].frame_varies = true;
    find_ranges(code);
    choose_depths(code);
    VEC_EACH (chunk, code->chunks) {
        if (chunk->host == NONE)
            continue;
        struct chunk *host = &code->chunks.items[chunk->host];
        host->fills_own_slot |=
            leaves_by_jump(code, chunk) || (chunk->calls && code->options->positions);
        EACH_RANGE (range, code, chunk) {
            range->depth = host->depth;
            host->fills_own_slot |= chunk->calls && !is_at_depth(range);
        }
    }
    find_those_that_only_jump(code);
    VEC_EACH (range, code->ranges)
        range->has_own_slot = code->chunks.items[range->function].fills_own_slot;
}

const struct plan_range *range_of(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *call) {
    const struct plan_range *range = &code->ranges.items[chunk->first_range];
    while (!span_holds(range->span, call->address))
        range++;
    return range;
}
