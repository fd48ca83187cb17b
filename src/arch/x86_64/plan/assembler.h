// Writes x86-64 instructions by name, in sections from hot to cold, with labels and fixups.
#ifndef TARE_PLAN_ASSEMBLER_H
#define TARE_PLAN_ASSEMBLER_H

#include "base/vec.h"
#include "protocol/plan.h"
#include "protocol/probe.h"

#include <stdbool.h>

enum reg { RAX, RCX, RDX, RSP = 4, RBP, R10 = 10, R11 };

enum condition { IF_BELOW = 2, IF_NOT_BELOW, IF_EQUAL, IF_UNEQUAL, IF_NEGATIVE = 8, ALWAYS = 16 };

// Instructions between a register and memory. Each is 64 bits wide unless its name says 32.
enum memory_opcode {
    ADD_TO_MEMORY = 0x01,
    ADD_FROM_MEMORY = 0x03,
    SUBTRACT_MEMORY = 0x2b,
    COMPARE_MEMORY = 0x3b,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    LOAD_32 = 0x100 | LOAD,
    COMPARE_MEMORY_32 = 0x100 | COMPARE_MEMORY,
};

// Functions' copies, the ways in and out that they jump to, and slow paths.
enum section_name { HOT, WARM, COLD, SECTIONS };

// Where a jump or a relative operand leads.
struct place {
    enum { AT_LABEL, IN_MODULE, IN_HEADER } kind;
    uint32_t value;
};

struct memory {
    enum { FROM_REGISTER, IN_LOCAL, AT_PLACE } kind;
    enum reg base;
    int32_t offset;
    struct place place;
};

struct position {
    enum section_name section;
    uint32_t offset;
};

// A relative field, and the end of its instruction.
struct use {
    uint32_t offset, end;
    struct place place;
};

struct assembler {
    _Alignas(64) struct assembler_section { // each has a thread of its own
        VEC(uint8_t) bytes;
        VEC(struct plan_origin) origins;
        VEC(uint32_t) fixups;
        VEC(struct use) uses;
        uint32_t start; // in the plan, once linked
    } sections[SECTIONS];
    enum section_name section;
    VEC(struct position) labels;
    uint32_t number; // among the assemblers of one module
};

// A label's top bits say which assembler made it, so that the others can refer to it.
enum { LABEL_BITS = 28 };

static inline uint32_t maker_of(struct place label) {
    return label.value >> LABEL_BITS;
}

static inline struct memory at(enum reg base, int32_t offset) {
    return (struct memory){.kind = FROM_REGISTER, .base = base, .offset = offset};
}

static inline struct memory in_local(int32_t offset) {
    return (struct memory){.kind = IN_LOCAL, .offset = offset};
}

static inline struct memory at_place(struct place place) {
    return (struct memory){.kind = AT_PLACE, .place = place};
}

static inline struct place in_module(uint32_t address) {
    return (struct place){IN_MODULE, address};
}

#define LINK(field) at_place((struct place){IN_HEADER, offsetof(struct plan, links.field)})

struct place new_label(struct assembler *out);
void bind_label(struct assembler *out, struct place label);
void align_code(struct assembler *out, uint32_t alignment);

// Says which of the module's instructions the code from here on stands in for.
void stand_for(struct assembler *out, uint32_t address, uint16_t lowered, bool resumes);

void emit_memory(struct assembler *out, enum memory_opcode opcode, enum reg reg,
                 struct memory memory);
void emit_store_constant(struct assembler *out, struct memory memory, int32_t value);
void emit_increment(struct assembler *out, struct memory memory);
void emit_compare_small(struct assembler *out, struct memory memory, int8_t value);
void emit_test(struct assembler *out, enum reg reg);
void emit_move_low_half(struct assembler *out, enum reg to, enum reg from);
void emit_load_low_16(struct assembler *out, enum reg reg, struct memory memory);
void emit_load_element(struct assembler *out, enum reg reg, enum reg array, enum reg index);
void emit_load_constant(struct assembler *out, enum reg reg, uint32_t value);
void emit_complement(struct assembler *out, enum reg reg);
void emit_mask(struct assembler *out, enum reg reg, uint32_t mask);
void emit_trap(struct assembler *out);
void emit_push(struct assembler *out, enum reg reg);
void emit_call(struct assembler *out, struct memory slot);
void emit_jump_through(struct assembler *out, struct memory slot);
void emit_jump(struct assembler *out, enum condition condition, struct place place);

// These take the number of one of the module's functions, which the runtime makes global.
void emit_compare_tag(struct assembler *out, struct memory memory, uint32_t function);
void emit_load_word(struct assembler *out, enum reg reg, uint32_t word);
void emit_append_word(struct assembler *out, enum reg reg, uint32_t word); // under its low half

// Leaves the cycle counter in rax, and overwrites rdx.
void emit_read_ticks(struct assembler *out);

// A short jump forward, over all that is emitted until end_skip.
uint32_t begin_skip(struct assembler *out, enum condition condition);
uint32_t begin_skip_if_rcx_zero(struct assembler *out);
void end_skip(struct assembler *out, uint32_t skip);

// Copies bytes. A relative operand at `field`, if `place` is given, is made to lead there.
void emit_copy(struct assembler *out, const uint8_t *bytes, uint8_t length, uint8_t field,
               const struct place *place);

// The same for an indirect call or jump, made into a jump or into a load of its target.
void emit_as_jump(struct assembler *out, const uint8_t *bytes, uint8_t length, uint8_t field,
                  const struct place *place);
void emit_as_load(struct assembler *out, enum reg reg, const uint8_t *bytes, uint8_t length,
                  uint8_t field, const struct place *place);

// The condition of a direct jump whose displacement is at `field`.
enum condition condition_of(const uint8_t *bytes, uint8_t field);

// Lays the assemblers' sections out from `start` in the plan, the hot ones first.
void place_sections(struct assembler *all, size_t count, uint32_t start);

// These two need them placed. The first resolves every use of a place in `out`.
void link_sections(const struct assembler *all, struct assembler *out);
uint32_t label_offset(const struct assembler *all, struct place label);

void assembler_free(struct assembler *out);

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_IGNORED = 0x2e,
    CODE_ALIGNMENT = 64
};

#endif
