#include "plan/assembler.h"

#include <string.h>

enum {
    REX = 0x40,
    REX_WIDE = 8,
    REX_REG = 4,
    REX_INDEX = 2,
    REX_BASE = 1,
    PREFIX_FS = 0x64,
    ESCAPE = 0x0f,
    OPCODE_PUSH = 0x50,
    OPCODE_SHORT_BRANCH = 0x70,
    OPCODE_BRANCH = 0x80,
    OPCODE_RDTSC = 0x31,
    OPCODE_OR = 0x09,
    OPCODE_ARITHMETIC_32 = 0x81,
    OPCODE_ARITHMETIC_8 = 0x83,
    OPCODE_TEST = 0x85,
    OPCODE_LOAD_16 = 0xb7,
    OPCODE_LOAD_CONSTANT = 0xb8,
    OPCODE_SHIFT = 0xc1,
    OPCODE_STORE_CONSTANT = 0xc7,
    OPCODE_TRAP = 0xcc,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_UNARY = 0xf7,
    OPCODE_INDIRECT = 0xff,
};

// What the register field selects under the last few opcodes.
enum { OR = 1, COMPLEMENT = 2, AND = 4, SHIFT_LEFT = 4, COMPARE = 7 };
enum { INDIRECT_INCREMENT = 0, INDIRECT_CALL = 2, INDIRECT_JUMP = 4 };

// Addressing: the mode, and the two values of the base field that are not registers.
enum { NO_OFFSET, OFFSET_8, OFFSET_32, DIRECT };
enum { WITH_SIB = 4, NO_BASE = 5, NO_INDEX = 4, TIMES_8 = 3 };

static struct assembler_section *current(struct assembler *out) {
    return &out->sections[out->section];
}

static uint32_t here(struct assembler *out) {
    return (uint32_t)current(out)->bytes.count;
}

static void put(struct assembler *out, const void *bytes, size_t size) {
    struct assembler_section *section = current(out);
    if (section->bytes.count + size > section->bytes.capacity)
        VEC_RESERVE(section->bytes, section->bytes.count + size);
    memcpy(section->bytes.items + section->bytes.count, bytes, size);
    section->bytes.count += size;
}

static void put_8(struct assembler *out, unsigned byte) {
    VEC_PUSH(current(out)->bytes, (uint8_t)byte);
}

static void put_32(struct assembler *out, uint32_t value) {
    put(out, &value, sizeof value);
}

static void put_fixed_up(struct assembler *out, uint32_t value, enum fixup_kind kind) {
    VEC_PUSH(current(out)->fixups, here(out) * FIXUP_KINDS + kind);
    put_32(out, value);
}

// `following` is how many bytes of the instruction come after the field.
static void put_relative(struct assembler *out, struct place place, uint32_t following) {
    VEC_PUSH(current(out)->uses, (struct use){here(out), here(out) + 4 + following, place});
    if (place.kind == IN_MODULE)
        put_fixed_up(out, 0, FIXUP_MODULE);
    else
        put_32(out, 0);
}

static unsigned modrm(unsigned mode, unsigned reg, unsigned base) {
    return mode << 6 | (reg & 7) << 3 | (base & 7);
}

static void put_rex(struct assembler *out, bool wide, unsigned reg, unsigned base) {
    unsigned bits = (wide ? REX_WIDE : 0U) | (reg > 7 ? REX_REG : 0U) | (base > 7 ? REX_BASE : 0U);
    if (bits)
        put_8(out, REX | bits);
}

static void put_direct(struct assembler *out, bool wide, unsigned opcode, unsigned reg,
                       enum reg base) {
    put_rex(out, wide, reg, base);
    put_8(out, opcode);
    put_8(out, modrm(DIRECT, reg, base));
}

static void put_based(struct assembler *out, unsigned reg, struct memory memory) {
    unsigned mode = memory.offset != (int8_t)memory.offset ? OFFSET_32 : OFFSET_8;
    if (mode == OFFSET_8 && !memory.offset && (memory.base & 7) != NO_BASE)
        mode = NO_OFFSET;
    put_8(out, modrm(mode, reg, memory.base));
    if ((memory.base & 7) == WITH_SIB)
        put_8(out, modrm(0, NO_INDEX, memory.base));
    put(out, &memory.offset, mode == OFFSET_32 ? 4 : mode);
}

static void put_memory(struct assembler *out, bool wide, unsigned opcode, unsigned reg,
                       struct memory memory, uint32_t following) {
    if (memory.kind == IN_LOCAL)
        put_8(out, PREFIX_FS);
    put_rex(out, wide, reg, memory.base);
    put_8(out, opcode);
    if (memory.kind == IN_LOCAL) {
        put_8(out, modrm(NO_OFFSET, reg, WITH_SIB));
        put_8(out, modrm(0, NO_INDEX, NO_BASE));
        put_fixed_up(out, (uint32_t)memory.offset, FIXUP_LOCAL);
    } else if (memory.kind == AT_PLACE) {
        put_8(out, modrm(NO_OFFSET, reg, NO_BASE));
        put_relative(out, memory.place, following);
    } else {
        put_based(out, reg, memory);
    }
}

struct place new_label(struct assembler *out) {
    uint32_t index = (uint32_t)VEC_PUSH(out->labels, (struct position){0});
    return (struct place){AT_LABEL, out->number << LABEL_BITS | index};
}

static struct position *position_of(const struct assembler *maker, struct place label) {
    return &maker->labels.items[label.value % (1U << LABEL_BITS)];
}

void bind_label(struct assembler *out, struct place label) {
    *position_of(out, label) = (struct position){out->section, here(out)};
}

void align_code(struct assembler *out, uint32_t alignment) {
    while (here(out) % alignment)
        emit_trap(out);
}

void stand_for(struct assembler *out, uint32_t address, uint16_t lowered, bool resumes) {
    VEC_PUSH(current(out)->origins, (struct plan_origin){here(out), address, lowered, resumes});
}

void emit_memory(struct assembler *out, enum memory_opcode opcode, enum reg reg,
                 struct memory memory) {
    put_memory(out, opcode <= UINT8_MAX, opcode & UINT8_MAX, reg, memory, 0);
}

void emit_store_constant(struct assembler *out, struct memory memory, int32_t value) {
    put_memory(out, true, OPCODE_STORE_CONSTANT, 0, memory, sizeof value);
    put_32(out, (uint32_t)value);
}

void emit_increment(struct assembler *out, struct memory memory) {
    put_memory(out, true, OPCODE_INDIRECT, INDIRECT_INCREMENT, memory, 0);
}

void emit_compare_small(struct assembler *out, struct memory memory, int8_t value) {
    put_memory(out, true, OPCODE_ARITHMETIC_8, COMPARE, memory, sizeof value);
    put_8(out, (uint8_t)value);
}

void emit_test(struct assembler *out, enum reg reg) {
    put_direct(out, true, OPCODE_TEST, reg, reg);
}

void emit_move_low_half(struct assembler *out, enum reg to, enum reg from) {
    put_direct(out, false, LOAD, to, from);
}

void emit_load_low_16(struct assembler *out, enum reg reg, struct memory memory) {
    put_rex(out, false, reg, memory.base);
    put_8(out, ESCAPE);
    put_8(out, OPCODE_LOAD_16);
    put_based(out, reg, memory);
}

void emit_load_element(struct assembler *out, enum reg reg, enum reg array, enum reg index) {
    put_8(out, REX | REX_WIDE | (reg > 7 ? REX_REG : 0U) | (index > 7 ? REX_INDEX : 0U) |
                   (array > 7 ? REX_BASE : 0U));
    put_8(out, LOAD);
    put_8(out, modrm(NO_OFFSET, reg, WITH_SIB));
    put_8(out, modrm(TIMES_8, index, array));
}

static void put_in_opcode(struct assembler *out, unsigned opcode, enum reg reg) {
    put_rex(out, false, 0, reg);
    put_8(out, opcode | (reg & 7));
}

void emit_load_constant(struct assembler *out, enum reg reg, uint32_t value) {
    put_in_opcode(out, OPCODE_LOAD_CONSTANT, reg);
    put_32(out, value);
}

static void emit_shift_up(struct assembler *out, enum reg reg) {
    put_direct(out, true, OPCODE_SHIFT, SHIFT_LEFT, reg);
    put_8(out, 32);
}

void emit_load_word(struct assembler *out, enum reg reg, uint32_t word) {
    put_in_opcode(out, OPCODE_LOAD_CONSTANT, reg);
    put_fixed_up(out, word, FIXUP_FUNCTION);
}

void emit_append_word(struct assembler *out, enum reg reg, uint32_t word) {
    emit_shift_up(out, reg);
    put_direct(out, true, OPCODE_ARITHMETIC_32, OR, reg);
    put_fixed_up(out, word, FIXUP_FUNCTION);
}

void emit_complement(struct assembler *out, enum reg reg) {
    put_direct(out, true, OPCODE_UNARY, COMPLEMENT, reg);
}

void emit_mask(struct assembler *out, enum reg reg, uint32_t mask) {
    put_direct(out, false, OPCODE_ARITHMETIC_32, AND, reg);
    put_32(out, mask);
}

void emit_compare_tag(struct assembler *out, struct memory memory, uint32_t function) {
    put_memory(out, false, OPCODE_ARITHMETIC_32, COMPARE, memory, sizeof function);
    put_fixed_up(out, function * ENTRY_SIZE, FIXUP_TAG);
}

void emit_trap(struct assembler *out) {
    put_8(out, OPCODE_TRAP);
}

void emit_push(struct assembler *out, enum reg reg) {
    put_in_opcode(out, OPCODE_PUSH, reg);
}

void emit_call(struct assembler *out, struct memory slot) {
    put_memory(out, false, OPCODE_INDIRECT, INDIRECT_CALL, slot, 0);
}

void emit_jump_through(struct assembler *out, struct memory slot) {
    put_memory(out, false, OPCODE_INDIRECT, INDIRECT_JUMP, slot, 0);
}

void emit_jump(struct assembler *out, enum condition condition, struct place place) {
    if (condition != ALWAYS)
        put_8(out, ESCAPE);
    put_8(out, condition == ALWAYS ? OPCODE_JUMP : OPCODE_BRANCH | condition);
    put_relative(out, place, 0);
}

void emit_read_ticks(struct assembler *out) {
    put_8(out, ESCAPE);
    put_8(out, OPCODE_RDTSC);
    emit_shift_up(out, RDX);
    put_direct(out, true, OPCODE_OR, RDX, RAX);
}

static uint32_t put_skip(struct assembler *out, unsigned opcode) {
    put_8(out, opcode);
    put_8(out, 0);
    return here(out);
}

uint32_t begin_skip(struct assembler *out, enum condition condition) {
    return put_skip(out, condition == ALWAYS ? OPCODE_SHORT_JUMP : OPCODE_SHORT_BRANCH | condition);
}

uint32_t begin_skip_if_rcx_zero(struct assembler *out) {
    return put_skip(out, OPCODE_JRCXZ);
}

void end_skip(struct assembler *out, uint32_t skip) {
    current(out)->bytes.items[skip - 1] = (uint8_t)(here(out) - skip);
}

void emit_copy(struct assembler *out, const uint8_t *bytes, uint8_t length, uint8_t field,
               const struct place *place) {
    put(out, bytes, place ? field : length);
    if (place) {
        put_relative(out, *place, length - field - 4U);
        put(out, bytes + field + 4, length - field - 4U);
    }
}

// Keeps an instruction's memory or register operand, which begins just before `field`.
static void put_same_operand(struct assembler *out, unsigned rex, unsigned opcode, unsigned reg,
                             const uint8_t *bytes, uint8_t length, uint8_t field,
                             const struct place *place) {
    uint8_t operand = bytes[field - 1], prefix = field >= 3 ? bytes[field - 3] : 0;
    if ((prefix & 0xf0) == REX)
        rex |= prefix & (REX_INDEX | REX_BASE);
    if (rex)
        put_8(out, REX | rex);
    put_8(out, opcode);
    put_8(out, modrm(operand >> 6U, reg, operand));
    emit_copy(out, bytes + field, (uint8_t)(length - field), 0, place);
}

void emit_as_jump(struct assembler *out, const uint8_t *bytes, uint8_t length, uint8_t field,
                  const struct place *place) {
    put_same_operand(out, 0, OPCODE_INDIRECT, INDIRECT_JUMP, bytes, length, field, place);
}

void emit_as_load(struct assembler *out, enum reg reg, const uint8_t *bytes, uint8_t length,
                  uint8_t field, const struct place *place) {
    put_same_operand(out, REX_WIDE | (reg > 7 ? REX_REG : 0U), LOAD, reg, bytes, length, field,
                     place);
}

enum condition condition_of(const uint8_t *bytes, uint8_t field) {
    uint8_t opcode = bytes[field - 1];
    return opcode == OPCODE_JUMP || opcode == OPCODE_SHORT_JUMP ? ALWAYS : opcode & 0xf;
}

uint32_t label_offset(const struct assembler *all, struct place label) {
    const struct assembler *maker = &all[maker_of(label)];
    const struct position *position = position_of(maker, label);
    return maker->sections[position->section].start + position->offset;
}

void place_sections(struct assembler *all, size_t count, uint32_t start) {
    for (int name = 0; name < SECTIONS; name++) {
        for (struct assembler *out = all; out < all + count; out++) {
            out->sections[name].start = start;
            start += (uint32_t)out->sections[name].bytes.count;
        }
    }
}

void link_sections(const struct assembler *all, struct assembler *out) {
    for (struct assembler_section *section = out->sections; section < out->sections + SECTIONS;
         section++) {
        VEC_EACH (use, section->uses) {
            uint32_t target =
                use->place.kind == AT_LABEL ? label_offset(all, use->place) : use->place.value;
            uint32_t distance = target - (section->start + use->end);
            memcpy(section->bytes.items + use->offset, &distance, sizeof distance);
        }
        VEC_EACH (fixup, section->fixups)
            *fixup += section->start * FIXUP_KINDS;
        VEC_EACH (origin, section->origins)
            origin->offset += section->start;
    }
}

void assembler_free(struct assembler *out) {
    for (struct assembler_section *section = out->sections; section < out->sections + SECTIONS;
         section++) {
        VEC_FREE(section->bytes);
        VEC_FREE(section->origins);
        VEC_FREE(section->fixups);
        VEC_FREE(section->uses);
    }
    VEC_FREE(out->labels);
}
