// Makes room for each function's probes, and settles for less where there is none.
#include "code/shards.h"
#include "code/worklist.h"
#include "plan/passes.h"
#include "plan/windows.h"

// Paths from an entry to an exit without a call are copied whole, up to this size. They then run in
// the stub with no jump out and back.
enum { MOST_COPIED = 512 };

static bool can_copy(const struct instruction *instruction) {
    return !is_call(instruction) && !(instruction->marks & (FIXED | RESUMES)) &&
           (instruction->kind != JUMP_INDIRECT || instruction->marks & EXITS);
}

// Marks SEEN what `from` leads to by way of instructions that pass the test.
static void walk(const struct code *code, const struct chunk *chunk, struct instruction *from,
                 bool (*passes)(const struct instruction *), int *budget) {
    for (;
         from && from < end_of(code, chunk) && !(from->marks & SEEN) && passes(from) && *budget > 0;
         from++) {
        from->marks |= SEEN;
        *budget -= from->length;
        walk(code, chunk, local_target(code, chunk, from), passes, budget);
        if (!falls_through(from))
            break;
    }
}

static bool leads_to_copy(const struct code *code, const struct chunk *chunk,
                          const struct instruction *instruction) {
    const struct instruction *target = local_target(code, chunk, instruction);
    return instruction->marks & EXITS || (target && target->marks & COPIED) ||
           (falls_through(instruction) && instruction + 1 < end_of(code, chunk) &&
            instruction[1].marks & COPIED);
}

// Returns whether there are any.
static bool copy_paths_without_calls(const struct code *code, const struct chunk *chunk) {
    int budget = MOST_COPIED;
    walk(code, chunk, entry_of(code, chunk), can_copy, &budget);
    struct instruction *end = end_of(code, chunk), *first = first_of(code, chunk);
    while (end > first && !(end[-1].marks & SEEN))
        end--;
    bool copied = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct instruction *each = end; each-- > first;) {
            if ((each->marks & (SEEN | COPIED)) == SEEN && leads_to_copy(code, chunk, each)) {
                each->marks |= COPIED;
                changed = copied = true;
            }
        }
    }
    for (; first < end; first++)
        first->marks &= (uint16_t)~SEEN;
    return copied;
}

static bool is_only_copied(const struct instruction *instruction) {
    return (instruction->marks & (COPIED | MOVED)) == COPIED;
}

// A copied instruction that nothing reaches in its old place is as good as moved.
static void release_unreached(struct windows *windows, const struct chunk *chunk) {
    const struct code *code = windows->code;
    int budget = INT32_MAX;
    EACH_INSTRUCTION (instruction, code, chunk) {
        if (instruction->marks & PINNED)
            walk(code, chunk, instruction, is_only_copied, &budget);
        if (instruction->marks & COPIED && !is_call(instruction))
            continue;
        walk(code, chunk, local_target(code, chunk, instruction), is_only_copied, &budget);
        if (falls_through(instruction))
            walk(code, chunk, instruction + 1, is_only_copied, &budget);
    }
    EACH_INSTRUCTION (instruction, code, chunk) {
        if (is_only_copied(instruction) && !(instruction->marks & SEEN)) {
            instruction->marks |= MOVED;
            windows_release(windows, instruction);
        }
        instruction->marks &= (uint16_t)~SEEN;
    }
}

// Control that comes round to the entry again must not pass its probe.
static bool open_entry(struct windows *windows, const struct chunk *chunk, enum effort effort) {
    struct instruction *first = first_of(windows->code, chunk),
                       *entry = entry_of(windows->code, chunk);
    entry->marks |= PINNED;
    if (!windows_open_at(windows, chunk, entry, effort))
        return false;
    if (chunk->probing && !(entry->marks & CALL_GATE) &&
        copy_paths_without_calls(windows->code, chunk))
        release_unreached(windows, chunk);
    return windows_lengthen_jumps_to(windows, chunk, first, effort) &&
           windows_lengthen_jumps_to(windows, chunk, entry, effort);
}

static bool open_exits(struct windows *windows, const struct chunk *chunk, enum effort effort) {
    bool opened = true;
    EACH_INSTRUCTION (instruction, windows->code, chunk) {
        bool goes_back = chunk->fragment && is_direct_jump(instruction) &&
                         chunk_at(windows->code, instruction->target);
        if (goes_back || needs_exit_probe(windows->code, chunk, instruction))
            opened &= (is_direct_jump(instruction) ? windows_lengthen : windows_cover)(
                windows, chunk, instruction, effort);
    }
    return opened;
}

// Without these, the next probe that the function reaches puts things right.
static void open_resumptions(struct windows *windows, const struct chunk *chunk,
                             enum effort effort) {
    EACH_INSTRUCTION (instruction, windows->code, chunk)
        if (instruction->marks & RESUMES)
            windows_open_at(windows, chunk, instruction, effort);
}

static void open_syscalls(struct windows *windows, const struct chunk *chunk, enum effort effort) {
    EACH_INSTRUCTION (instruction, windows->code, chunk)
        if (instruction->marks & WATCHED && instruction > first_of(windows->code, chunk) &&
            falls_through(instruction - 1))
            windows_cover(windows, chunk, instruction - 1, effort);
}

static void open_all(struct windows *windows, struct chunk *first, const struct chunk *end,
                     enum effort effort) {
    for (struct chunk *chunk = first; chunk < end; chunk++)
        if (!chunk->unsafe && !chunk->entered)
            chunk->entered = !(chunk->probing || chunk->hook) || open_entry(windows, chunk, effort);
    for (struct chunk *chunk = first; chunk < end; chunk++) {
        bool has_exits = effort == ANY_WINDOW && !chunk->broken;
        chunk->broken = chunk->unsafe || !chunk->entered;
        if (chunk->broken)
            continue;
        if (chunk->touched && chunk->marks & RESUMES && watches_resumptions(windows->code->options))
            open_resumptions(windows, chunk, effort);
        if ((chunk->touched || chunk->reports_returns) && !has_exits)
            chunk->broken = !open_exits(windows, chunk, effort);
        if (chunk->marks & WATCHED)
            open_syscalls(windows, chunk, effort);
    }
}

static void open_plainly(struct windows *windows, struct chunk *first, const struct chunk *end) {
    for (const struct chunk *chunk = first; chunk < end; chunk++)
        EACH_INSTRUCTION (instruction, windows->code, chunk)
            if (instruction->marks & PADDING && !chunk->unsafe)
                windows_release(windows, instruction);
    open_all(windows, first, end, PLAIN_WINDOW);
}

// A plain window reaches a few bytes past its chunk, so a shard's last chunks wait for the others.
static struct chunk *border_of(const struct shard *shard) {
    enum { BORDER = 32 };
    struct chunk *border = shard->end;
    for (uint32_t bytes = 0; border > shard->first && bytes < BORDER;)
        bytes += (--border)->span.size;
    return border;
}

static void open_shard(struct shard *shard) {
    open_plainly(shard->context, shard->first, border_of(shard));
}

// Running on into a function that is probed passes that one's entry.
static bool runs_on_unseen(const struct code *code, const struct chunk *chunk) {
    const struct chunk *next = chunk_at(code, chunk->span.address + chunk->span.size);
    return chunk->runs_on && !chunk->returns && !chunk->fragment && !(next && next->probing);
}

static bool *broken(struct chunk *chunk) {
    return &chunk->broken;
}

static void find_tail_calls(const struct code *code) {
    VEC_EACH (crossing, code->crossings) {
        const struct instruction *jump = branch_of(code, crossing);
        if (!(jump->marks & EXITS) || code->chunks.items[crossing->from].host == NONE)
            continue;
        struct chunk *callee =
            crossing->to == NONE ? chunk_behind_plt(code, jump) : &code->chunks.items[crossing->to];
        bool only_jumps = crossing->to != NONE && code->chunks.items[crossing->from].only_jumps;
        if (callee && callee->direct)
            callee->jumped_to[only_jumps] = true;
    }
}

static void settle(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        chunk->broken |= chunk->reports_returns && runs_on_unseen(code, chunk);
    spread_trait(code, &code->edges, AGAINST_EDGES, broken);
    VEC_EACH (chunk, code->chunks) {
        if (chunk->probing && !chunk->entered) {
            chunk->probing = UNPROBED;
            chunk->skipped = "there is no room for a jump at its entry";
        } else if (chunk->probing && chunk->broken) {
            chunk->probing = FRAMELESS;
        }
        // A call gate must be entered by its own call.
        chunk->direct = chunk->probing && !(entry_of(code, chunk)->marks & CALL_GATE);
    }
}

void choose_sites(struct code *code) {
    struct windows windows = windows_begin(code);
    struct shards shards = shards_of(code, &windows);
    shards_run(&shards, open_shard);
    for (const struct shard *shard = shards.items; shard < shards.items + shards.count; shard++)
        open_plainly(&windows, border_of(shard), shard->end);
    open_all(&windows, shards.items->first, shards.items[shards.count - 1].end, ANY_WINDOW);
    free(windows.spare);
    settle(code);
    find_depths(code);
    find_tail_calls(code);
    find_places(code);
}
