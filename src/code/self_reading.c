// A call needs only the address of a function's start. A program that knows any other, its end
// above all, means to copy the code, to patch it, or to compare an interrupted address with it.
#include "code/self_reading.h"

#include "code/accesses.h"
#include "code/known_names.h"
#include "code/machine.h"

// Two addresses that are far apart may have nothing to do with each other.
enum { ALIGNMENT = 16, MOST_GAP = 64, MOST_IN_A_LONE_RANGE = 64 };

static uint32_t end_of_body(const struct chunk *chunk) {
    return chunk->span.address + chunk->span.size - chunk->padding;
}

// The chunk that ends at an address, or at most `slack` before it, where no other begins.
static struct chunk *chunk_ending_near(const struct code *code, uint32_t address, uint32_t slack) {
    struct chunk *holder = chunk_holding(code, address);
    if (holder && address < end_of_body(holder))
        return NULL;
    for (uint32_t back = 1; !holder && back <= slack + 1; back++)
        holder = chunk_holding(code, address - back);
    return holder && address - end_of_body(holder) <= slack ? holder : NULL;
}

static struct chunk *first_chunk_from(const struct code *code, uint32_t address) {
    struct chunk *chunk = NULL;
    for (uint32_t ahead = 0; !chunk && ahead < ALIGNMENT; ahead++)
        chunk = chunk_at(code, address + ahead);
    return chunk;
}

// A relative call or address would not survive a copy.
static bool could_be_copied(const struct code *code, const struct chunk *first,
                            const struct chunk *last) {
    struct plan_span span = {first->span.address, end_of_body(last) - first->span.address};
    for (const struct instruction *each = first_of(code, first); each < end_of(code, last); each++)
        if (each->target != NONE && each->reference != REFERS_BY_NUMBER &&
            !span_holds(span, each->target))
            return false;
    return true;
}

// A runtime that turns faults into exceptions first checks that they happened in its own code.
static void keep_faults_in_place(struct code *code, struct chunk *first, const struct chunk *last) {
    for (struct chunk *chunk = first; chunk <= last; chunk++) {
        chunk->spares_stack = true;
        EACH_INSTRUCTION (instruction, code, chunk)
            if (!(instruction->marks & FIXED) && may_fault(code, instruction))
                instruction->marks |= FIXED;
    }
}

static void protect_range(struct code *code, struct chunk *first, struct chunk *last) {
    if (first != last && !could_be_copied(code, first, last)) {
        keep_faults_in_place(code, first, last);
        return;
    }
    for (struct chunk *chunk = first; chunk <= last; chunk++)
        refuse_chunk(chunk, "its program knows where it ends, and may copy it");
}

static bool are_consecutive_ranges(const uint32_t *ends) {
    return ends[0] <= ends[1] && ends[2] - ends[1] < MOST_GAP && ends[2] <= ends[3];
}

// Data holds a range as two pointers in a row. In a table of them, only some ends stand out, since
// the rest are where the next function starts. Returns whether there is such a table.
static bool protect_stored_ranges(struct code *code) {
    const uint32_t *pointers = code->pointers.items;
    bool has_table = false;
    for (size_t i = 0; i + 1 < code->pointers.count; i++) {
        if (pointers[i] >= pointers[i + 1] || !chunk_at(code, pointers[i]) ||
            !chunk_ending_near(code, pointers[i + 1], 0))
            continue;
        size_t low = i;
        while (low >= 2 && are_consecutive_ranges(pointers + low - 2))
            low -= 2;
        while (i + 3 < code->pointers.count && are_consecutive_ranges(pointers + i))
            i += 2;
        bool is_table = i - low > 2;
        struct chunk *first = first_chunk_from(code, pointers[low]),
                     *last = chunk_ending_near(code, pointers[i + 1], MOST_GAP);
        if (!last)
            last = chunk_holding(code, pointers[i + 1] - 1);
        if (first && last && first <= last && (is_table || last - first < MOST_IN_A_LONE_RANGE))
            protect_range(code, first, last);
        has_table |= is_table;
        i++;
    }
    return has_table;
}

struct scan {
    struct code *code;
    bool has_table;    // of ranges of code
    struct map labels; // symbols in code that are no functions
    struct map jumps;  // pairs of chunks, the lower first, of which one jumps into the other
    const struct instruction *const *first, *const *end; // the takers in one chunk
};

// The greatest start of code below `end` that the same chunk takes.
static struct chunk *start_taken_with(const struct scan *scan, uint32_t end) {
    struct chunk *start = NULL;
    for (const struct instruction *const *taker = scan->first; taker < scan->end; taker++) {
        struct chunk *chunk =
            (*taker)->target < end && image_is_code(&scan->code->image, (*taker)->target)
                ? first_chunk_from(scan->code, (*taker)->target)
                : NULL;
        if (chunk && chunk->span.address < end && (!start || chunk > start))
            start = chunk;
    }
    return start;
}

static void protect_taken_end(const struct scan *scan, const struct instruction *taker) {
    struct code *code = scan->code;
    uint32_t end = taker->target;
    bool is_sure = taker->reference == REFERS_BY_ADDRESS; // a number may be anything
    bool is_label = map_get(&scan->labels, end, 0) != NONE;
    struct chunk *last =
        is_label && chunk_at(code, end)
            ? chunk_holding(code, end - 1)
            : chunk_ending_near(code, end, is_label || scan->has_table ? ALIGNMENT - 1 : 0);
    if (!last || last == chunk_holding(code, taker->address))
        return;
    struct chunk *first = start_taken_with(scan, end);
    if (first && first <= last && last - first < MOST_IN_A_LONE_RANGE)
        protect_range(code, first, last);
    else if (is_sure && last->padding && end == end_of_body(last))
        protect_range(code, last, last);
}

static uint32_t *jump_between(struct map *jumps, uint32_t one, uint32_t other) {
    return map_at(jumps, one < other ? one : other, one < other ? other : one);
}

// A function and its cold part take each other's labels, for a computed goto or a setjmp.
static void protect_taken_middle(struct scan *scan, const struct chunk *chunk,
                                 const struct instruction *taker, struct chunk *holder) {
    bool is_sure =
        taker->reference == REFERS_BY_ADDRESS || map_get(&scan->labels, taker->target, 0) != NONE;
    if (is_sure && holder != chunk &&
        *jump_between(&scan->jumps, chunk_number(scan->code, chunk),
                      chunk_number(scan->code, holder)) == NONE)
        refuse_chunk(holder, "its program knows addresses inside it");
}

static const char *name_of_callee(const struct code *code, const struct instruction *call) {
    const struct chunk *own = call->reference ? NULL : chunk_at(code, call->target);
    if (own || call->target == NONE)
        return own ? own->symbol : NULL;
    uint32_t import = map_get(&code->slots, machine_slot(code, call), 0);
    return import == NONE ? NULL : code->imports.items[import];
}

static bool calls_reader(const struct code *code, const struct instruction *call) {
    return reads_its_arguments(name_of_callee(code, call));
}

// The least address of code above `start` that the same chunk takes; or 0. From the file's header,
// which is read for other reasons, only the end of all code counts.
static uint32_t end_taken_with(const struct scan *scan, uint32_t start) {
    const struct code *code = scan->code;
    uint32_t least = start ? start + 1 : end_of_body(&code->chunks.items[code->chunks.count - 1]),
             end = 0;
    for (const struct instruction *const *taker = scan->first; taker < scan->end; taker++) {
        uint32_t target = (*taker)->target;
        if (target >= least && (!end || target < end) && image_is_code(&code->image, target - 1))
            end = target;
    }
    return end;
}

// A checksum runs from a start that is read to an end, or else stays within one function.
static void protect_taken_start(const struct scan *scan, const struct chunk *chunk,
                                const struct instruction *taker, struct chunk *first) {
    struct code *code = scan->code;
    if (!address_is_read(code, chunk, taker, calls_reader))
        return;
    uint32_t end = end_taken_with(scan, taker->target);
    if (!end && taker->target == first->span.address)
        end = taker->target + 1;
    for (; first < code->chunks.items + code->chunks.count && first->span.address < end; first++)
        refuse_chunk(first, "it is read as data");
}

static void protect_taken_addresses(struct scan *scan, const struct chunk *chunk) {
    const struct image *image = &scan->code->image;
    for (const struct instruction *const *each = scan->first; each < scan->end; each++) {
        const struct instruction *taker = *each;
        if (!taker->target && end_taken_with(scan, 0))
            protect_taken_start(scan, chunk, taker, scan->code->chunks.items);
        if (!image_is_code(image, taker->target))
            continue;
        struct chunk *holder = chunk_holding(scan->code, taker->target);
        if (holder && taker->target == holder->span.address)
            protect_taken_start(scan, chunk, taker, holder);
        else if (holder && taker->target < end_of_body(holder))
            protect_taken_middle(scan, chunk, taker, holder);
        protect_taken_end(scan, taker);
    }
}

// No address can be stored in code that is loaded anywhere, so such a jump works only in a copy
// with data of its own beside it.
static void protect_templates(struct code *code) {
    if (code->image.header.e_type != ET_DYN)
        return;
    VEC_EACH (chunk, code->chunks) {
        if (!has_kind(chunk, JUMP_INDIRECT))
            continue;
        EACH_INSTRUCTION (jump, code, chunk) {
            if (jump->kind != JUMP_INDIRECT || jump->reference != REFERS_BY_ACCESS)
                continue;
            const struct loaded *segment = image_segment(&code->image, jump->target);
            if (segment ? !(segment->flags & PF_W) : jump->target > code->image.reach)
                refuse_chunk(chunk, "it can run only where its program copies it");
        }
    }
}

// A program finds a section of its own by name, and may list there the instructions that can fault,
// each by its distance.
static void protect_listed_faults(struct code *code) {
    VEC_EACH (section, code->image.sections) {
        if (!section->name || *section->name == '.' || section->header.sh_flags & SHF_EXECINSTR)
            continue;
        for (uint32_t at = section->span.address, distance;
             span_holds(section->span, at) &&
             image_read(&code->image, at, &distance, sizeof distance);
             at += sizeof distance) {
            struct instruction *listed = instruction_at(code, at + distance);
            if (listed && !chunk_at(code, listed->address) && may_fault(code, listed))
                listed->marks |= FIXED;
        }
    }
}

// No C code can call into such a library or unwind through it. Its virtual machine finds the code
// by tables of its own, and decodes the call before a return address to link it.
static bool is_image_of_virtual_machine(const struct code *code) {
    VEC_EACH (chunk, code->chunks)
        if (chunk->unwinds || chunk->exported)
            return false;
    return code->image.header.e_type == ET_DYN && !image_section(&code->image, ".interp") &&
           !image_section(&code->image, ".init_array");
}

void protect_self_read_code(struct code *code, const takers_t *takers) {
    if (is_image_of_virtual_machine(code)) {
        VEC_EACH (chunk, code->chunks)
            chunk->unsafe = "a virtual machine loads it, and reads its code";
        return;
    }
    struct scan scan = {
        .code = code, .has_table = protect_stored_ranges(code), .end = takers->items};
    VEC_EACH (label, code->entrances)
        *map_at(&scan.labels, *label, 0) = 0;
    VEC_EACH (crossing, code->crossings)
        if (crossing->to != NONE && branch_of(code, crossing)->kind != CALL)
            *jump_between(&scan.jumps, crossing->from, crossing->to) = 0;
    for (size_t left = takers->count; left; left -= (size_t)(scan.end - scan.first)) {
        const struct chunk *chunk = chunk_holding(code, (*scan.end)->address);
        for (scan.first = scan.end;
             scan.end < scan.first + left && span_holds(chunk->span, (*scan.end)->address);)
            scan.end++;
        protect_taken_addresses(&scan, chunk);
    }
    protect_templates(code);
    protect_listed_faults(code);
    map_free(&scan.labels);
    map_free(&scan.jumps);
}
