// Decodes every chunk from start to end, on several CPUs where there is much code.
#include "base/huge_pages.h"
#include "code/machine.h"
#include "code/shards.h"

#include <string.h>
#include <sys/mman.h>

// rustc calls its own functions through the GOT. As direct calls, they can go straight to a stub.
static void make_direct(const struct code *code, struct instruction *branch) {
    if ((branch->kind != CALL_INDIRECT && branch->kind != JUMP_INDIRECT) || !branch->reference ||
        branch->length != JUMP_SIZE + 1)
        return;
    uint32_t target = map_get(&code->bound, branch->target, 0);
    if (!image_is_code(&code->image, target))
        return;
    branch->kind = branch->kind == CALL_INDIRECT ? CALL : JUMP;
    branch->reference = REFERS_NOWHERE;
    branch->target = target;
}

static void decode_chunk(struct code *code, struct decoder *decoder, struct chunk *chunk) {
    const struct loaded *segment = image_segment(&code->image, chunk->span.address);
    uint32_t address = chunk->span.address, end = address + chunk->span.size;
    uint16_t kinds = 0, marks = 0;
    uint8_t written = 0;
    chunk->first = (uint32_t)code->instructions.count;
    VEC_RESERVE(code->instructions, code->instructions.count + chunk->span.size);
    while (address < end) {
        struct instruction *instruction = &code->instructions.items[code->instructions.count];
        uint32_t offset = address - segment->span.address;
        if (!decode(decoder, segment->bytes + offset, segment->span.size - offset, address,
                    instruction) ||
            instruction->length > end - address) {
            chunk->unsafe = "some of its bytes are not instructions";
            break;
        }
        make_direct(code, instruction);
        kinds |= (uint16_t)(1 << instruction->kind);
        marks |= instruction->marks;
        written |= instruction->kills;
        address += instruction->length;
        code->instructions.count++;
    }
    chunk->kinds = kinds;
    chunk->written = written;
    chunk->switches = marks & SWITCHES;
    chunk->calls = has_kind(chunk, CALL) || has_kind(chunk, CALL_INDIRECT);
    chunk->end = (uint32_t)code->instructions.count;
}

static void pad_to(const struct code *code, struct chunk *chunk, uint32_t end) {
    chunk->padding = end - chunk->span.address - chunk->span.size;
    chunk->span.size += chunk->padding;
    chunk->end = (uint32_t)code->instructions.count;
}

// The no-ops that align the next chunk are taken as this one's, where a patch can use them.
static void add_padding(struct code *code, struct decoder *decoder, struct chunk *chunk,
                        uint32_t limit) {
    enum { MOST_PADDING = 64 };
    uint32_t address = chunk->span.address + chunk->span.size;
    size_t before = code->instructions.count;
    const uint8_t *bytes = image_bytes(&code->image, address, limit - address);
    if (chunk->unsafe || limit - address >= MOST_PADDING || !bytes)
        return;
    struct instruction filler;
    for (; address < limit; address += filler.length, bytes += filler.length) {
        if (!decode(decoder, bytes, limit - address, address, &filler) || !is_filler(&filler)) {
            code->instructions.count = before;
            return;
        }
        VEC_PUSH(code->instructions, filler);
    }
    pad_to(code, chunk, limit);
}

static bool is_between_sections(const struct image *image, uint32_t address) {
    VEC_EACH (section, image->sections)
        if (span_holds(section->span, address))
            return false;
    return true;
}

static bool is_too_short(const struct code *code, const struct chunk *chunk) {
    return !chunk->unsafe && !chunk->padding && !falls_through(end_of(code, chunk) - 1) &&
           entry_of(code, chunk)->address + JUMP_SIZE > chunk->span.address + chunk->span.size;
}

// A function too short for a jump also takes what aligns code of unknown size, or the next section.
static void add_loose_padding(struct code *code, struct decoder *decoder, struct chunk *chunk,
                              uint32_t limit) {
    enum { ALIGNMENT = 16 };
    const struct loaded *segment = image_segment(&code->image, chunk->span.address);
    uint32_t address = chunk->span.address + chunk->span.size;
    for (struct instruction filler; address < limit && span_holds(segment->span, address);
         address += filler.length) {
        uint32_t room = -address % ALIGNMENT;
        room = room < limit - address ? room : limit - address;
        const uint8_t *bytes = image_bytes(&code->image, address, room);
        if (is_between_sections(&code->image, address) && address - chunk->span.address < ALIGNMENT)
            filler = (struct instruction){address, NONE, FIXED, .length = 1, .kind = TRAP};
        else if (!bytes || !decode(decoder, bytes, room, address, &filler) || !is_filler(&filler))
            break;
        VEC_PUSH(code->instructions, filler);
    }
    pad_to(code, chunk, address);
}

// Every pass runs over this array and jumps about in it, which huge pages make cheaper.
static void reserve_instructions(struct code *code, size_t bytes) {
    char *start = (char *)VEC_RESERVE(code->instructions, bytes / 3);
    size_t size = code->instructions.capacity * sizeof(struct instruction),
           skipped = -(uintptr_t)start % HUGE_PAGE;
    if (size > skipped + HUGE_PAGE)
        madvise(start + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void decode_shard(struct shard *shard) {
    struct code *code = &shard->code;
    struct decoder *decoder = decoder_create(&code->image);
    reserve_instructions(code, shard->number ? shard->bytes : code->image.size);
    for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++) {
        decode_chunk(code, decoder, chunk);
        bool is_last = chunk + 1 == code->chunks.items + code->chunks.count;
        uint32_t limit = is_last ? NONE : chunk[1].span.address;
        add_padding(code, decoder, chunk, limit);
        if (is_too_short(code, chunk))
            add_loose_padding(code, decoder, chunk, limit);
    }
    free(decoder);
}

static void append_shard(struct code *code, struct shard *shard) {
    struct code *part = &shard->code;
    size_t before = code->instructions.count, count = part->instructions.count;
    VEC_RESERVE(code->instructions, before + count);
    memcpy(code->instructions.items + before, part->instructions.items,
           count * sizeof(struct instruction));
    code->instructions.count += count;
    VEC_FREE(part->instructions);
    for (struct chunk *chunk = shard->first; chunk < shard->end; chunk++) {
        chunk->first += (uint32_t)before;
        chunk->end += (uint32_t)before;
    }
}

void decode_chunks(struct code *code) {
    struct shards shards = shards_of(code, NULL);
    shards_run(&shards, decode_shard);
    code->instructions = shards.items->code.instructions;
    for (size_t i = 1; i < shards.count; i++)
        append_shard(code, &shards.items[i]);
    code_rank(code);
}
