// Reduces what Zydis says of an instruction to what the planner needs.
#include "code/machine.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum { LOOK_BACK = 12, MEMO_BITS = 12, MEMO_SETS = 1 << MEMO_BITS, MEMO_WAYS = 4 };

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

// Compilers repeat themselves, and decoding is most of planning. An instruction is remembered by
// its shape: its bytes up to its displacement and its immediate, which change only its target.
struct memo {
    uint64_t shape;
    uint16_t marks;
    uint8_t shape_bits; // 0 if it is too long to remember
    uint8_t length, field, field_size;
    uint8_t kind : 4, reference : 2, moves_stack : 1;
    uint8_t reads : 4, kills : 4;
};

struct decoder {
    struct memo memos[MEMO_SETS][MEMO_WAYS];
    uint8_t key_lengths[UINT16_MAX + 1]; // by the first two bytes, or 0 until needed
    const struct image *image;
};

enum relocation_use machine_relocation_use(uint64_t type) {
    if (type == R_X86_64_JUMP_SLOT)
        return RELOCATES_CALL;
    if (type == R_X86_64_RELATIVE)
        return RELOCATES_CONSTANT;
    bool pointer = type == R_X86_64_IRELATIVE || type == R_X86_64_64 || type == R_X86_64_GLOB_DAT;
    return pointer ? RELOCATES_POINTER : RELOCATES_OTHER;
}

static bool decode_fully(const uint8_t *bytes, uint32_t available, struct decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded->instruction,
                                               decoded->operands));
}

static struct decoded decode_again(const struct code *code, const struct instruction *instruction) {
    struct decoded decoded;
    decode_fully(image_bytes(&code->image, instruction->address, instruction->length),
                 instruction->length, &decoded);
    return decoded;
}

static ZydisRegister whole(ZydisRegister part) {
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && whole(operand->reg.value) == wanted;
}

static bool writes(const struct decoded *decoded, ZydisRegister target) {
    for (int i = 0; i < decoded->instruction.operand_count; i++)
        if (is_register(&decoded->operands[i], target) &&
            decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return true;
    return false;
}

static enum kind kind_of(const ZydisDecodedInstruction *instruction) {
    bool direct = instruction->raw.imm[0].is_relative;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FILLER;
    case ZYDIS_MNEMONIC_ENDBR64:
        return LANDING;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return TRAP;
    case ZYDIS_MNEMONIC_SYSCALL:
        return SYSCALL;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? CALL : CALL_INDIRECT;
    case ZYDIS_MNEMONIC_JMP:
        return direct ? JUMP : JUMP_INDIRECT;
    case ZYDIS_MNEMONIC_RET:
        return RETURN;
    default:
        return direct ? BRANCH : PLAIN;
    }
}

static bool is_fixed(const ZydisDecodedInstruction *instruction, enum kind kind) {
    const ZydisInstructionAttributes odd_operand =
        ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS | ZYDIS_ATTRIB_HAS_ADDRESSSIZE;
    if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return true;
    if (kind == BRANCH) // loop, jrcxz and xbegin have no long form that a stub could use
        return (instruction->opcode & 0xf0) != 0x70 && (instruction->opcode & 0xf0) != 0x80;
    if (kind == JUMP_INDIRECT || kind == CALL_INDIRECT)
        return instruction->attributes & odd_operand;
    return kind == LANDING || kind == TRAP || kind == SYSCALL;
}

static bool loads_stack_pointer(const struct decoded *decoded) {
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *operands = decoded->operands;
    if (mnemonic == ZYDIS_MNEMONIC_XCHG)
        return writes(decoded, ZYDIS_REGISTER_RSP);
    return (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_POP) &&
           is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
           !is_register(&operands[1], ZYDIS_REGISTER_RBP);
}

static unsigned scratch_of(ZydisRegister part) {
    ZydisRegister full = whole(part);
    return (full == ZYDIS_REGISTER_R10 ? SCRATCH_R10 : 0) |
           (full == ZYDIS_REGISTER_R11 ? SCRATCH_R11 : 0);
}

static unsigned scratch_flags(ZydisAccessedFlagsMask flags, ZydisAccessedFlagsMask status) {
    return (flags & ZYDIS_CPUFLAG_CF ? SCRATCH_CARRY : 0) | (flags & status ? SCRATCH_STATUS : 0);
}

// A write to a register's low byte or word counts as one to all of it: compilers do not keep a
// value in the rest across a call.
static void note_scratch(const struct decoded *decoded, struct memo *memo) {
    const ZydisDecodedOperand *operands = decoded->operands;
    const ZydisAccessedFlags *flags = decoded->instruction.cpu_flags;
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    unsigned reads = 0, kills = 0;
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + decoded->instruction.operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            reads |= scratch_of(operand->mem.base) | scratch_of(operand->mem.index);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        reads |=
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? scratch_of(operand->reg.value) : 0;
        kills |= operand->actions & ZYDIS_OPERAND_ACTION_WRITE ? scratch_of(operand->reg.value) : 0;
    }
    bool ignores_value = (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB ||
                          mnemonic == ZYDIS_MNEMONIC_SBB) &&
                         operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                         is_register(&operands[1], whole(operands[0].reg.value));
    if (ignores_value || memo->kind == FILLER)
        reads = 0;
    // pushf is used to keep flags, not to receive them, and a repeated compare tests its own.
    if (flags && mnemonic != ZYDIS_MNEMONIC_PUSHFQ && memo->kind != SYSCALL && memo->kind != TRAP) {
        reads |= scratch_flags(memo->marks & REPEATS ? 0 : flags->tested,
                               ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF |
                                   ZYDIS_CPUFLAG_PF);
        kills |= scratch_flags(flags->modified | flags->set_0 | flags->set_1 | flags->undefined,
                               ZYDIS_CPUFLAG_ZF);
    }
    memo->reads = reads & 0xf;
    memo->kills = kills & 0xf;
}

// Finds the field that holds an address, if there is one, and returns its size.
static uint8_t note_field(const struct decoded *decoded, bool fixed_addresses, struct memo *memo) {
    const ZydisDecodedInstructionRaw *raw = &decoded->instruction.raw;
    if (raw->imm[0].is_relative) {
        memo->field = raw->imm[0].offset;
        memo->marks |= raw->imm[0].size == 8 ? SHORT : 0;
        return raw->imm[0].size / 8;
    }
    memo->field = (uint8_t)(raw->modrm.offset + 1);
    if (decoded->instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        memo->reference = decoded->instruction.mnemonic == ZYDIS_MNEMONIC_LEA ? REFERS_BY_ADDRESS
                                                                              : REFERS_BY_ACCESS;
        return 4;
    }
    if (!fixed_addresses || memo->kind != PLAIN || raw->imm[0].size < 32)
        return 0;
    memo->reference = REFERS_BY_NUMBER;
    memo->field = raw->imm[0].offset;
    return 4;
}

static uint64_t first_bits(uint64_t bytes, unsigned count) {
    return bytes & ((1ULL << count) - 1);
}

static bool learn(const struct decoder *decoder, const uint8_t *bytes, uint32_t available,
                  struct memo *memo) {
    struct decoded decoded;
    if (!decode_fully(bytes, available, &decoded))
        return false;
    const ZydisDecodedInstruction *full = &decoded.instruction;
    enum kind kind = kind_of(full);
    *memo = (struct memo){.length = full->length, .kind = kind & 0xf};
    bool repeats =
        full->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    memo->marks = (uint16_t)((is_fixed(full, kind) ? FIXED : 0) | (repeats ? REPEATS : 0) |
                             (loads_stack_pointer(&decoded) ? SWITCHES : 0));
    memo->moves_stack = kind == PLAIN && writes(&decoded, ZYDIS_REGISTER_RSP);
    note_scratch(&decoded, memo);
    memo->field_size = note_field(&decoded, decoder->image->header.e_type == ET_EXEC, memo);

    unsigned bits = 8U * full->length;
    if (full->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW) // whose last byte is its opcode
        bits -= (unsigned)(full->raw.disp.size + full->raw.imm[0].size + full->raw.imm[1].size);
    if (bits < 8 * sizeof memo->shape) {
        memo->shape_bits = (uint8_t)bits;
        memcpy(&memo->shape, bytes, bits / 8);
    }
    return true;
}

// Opcodes are at least as long as their prefixes and escapes say, so this is the same for all
// instructions of one shape.
static uint8_t key_length(uint8_t first, uint8_t second) {
    static const uint8_t bare[] = {0xe8, 0xe9, 0xeb, 0xc3, 0x90};
    if (memchr(bare, first, sizeof bare) || (first >> 4) == 5 || (first >> 4) == 7 ||
        (first >> 3) == 0x17)
        return 1; // push, pop, short branches, and moves of a constant
    if (first == 0x66 || first == 0xf2 || first == 0xf3 || first == 0xc4 || first == 0xc5)
        return 4;
    if ((first == 0x0f && (second >> 4) != 8) ||
        ((first >> 4) == 4 && (second >> 4) != 5 && (second >> 3) != 0x17))
        return second == 0x0f ? 4 : 3;
    return 2;
}

// The key takes in the index byte too, where the last of its bytes announces one.
static struct memo *memo_set(struct decoder *decoder, uint64_t bytes) {
    uint8_t *length = &decoder->key_lengths[(uint16_t)bytes];
    if (!*length)
        *length = key_length((uint8_t)bytes, (uint8_t)(bytes >> 8));
    unsigned bits = 8U * *length;
    uint8_t modrm = (uint8_t)(bytes >> (bits - 8));
    bits += 8U * ((bits > 8) & ((modrm & 7) == 4) & (modrm < 0xc0));
    return decoder->memos[first_bits(bytes, bits) * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS)];
}

static bool describes(const struct memo *memo, uint64_t bytes) {
    return memo->shape_bits && first_bits(bytes, memo->shape_bits) == memo->shape;
}

// Brings the memo to the front of its set, in place of the one that was used longest ago.
static bool refresh(const struct decoder *decoder, struct memo *set, uint64_t start,
                    const uint8_t *bytes, uint32_t available) {
    size_t way = 1;
    while (way < MEMO_WAYS - 1 && !describes(&set[way], start))
        way++;
    struct memo memo = set[way];
    if (!describes(&memo, start) && !learn(decoder, bytes, available, &memo))
        return false;
    memmove(set + 1, set, way * sizeof *set);
    *set = memo;
    return true;
}

// NULL where the bytes are no instruction.
static const struct memo *recall(struct decoder *decoder, const uint8_t *bytes,
                                 uint32_t available) {
    uint64_t start = 0;
    if (available >= sizeof start)
        memcpy(&start, bytes, sizeof start);
    else
        memcpy(&start, bytes, available);
    struct memo *set = memo_set(decoder, start);
    if (!describes(set, start) && !refresh(decoder, set, start, bytes, available))
        return NULL;
    return set->length <= available ? set : NULL;
}

struct decoder *decoder_create(const struct image *image) {
    struct decoder *decoder = zeroed(1, sizeof *decoder);
    decoder->image = image;
    return decoder;
}

static uint32_t target_of(const struct image *image, const struct memo *memo, const uint8_t *bytes,
                          uint32_t address) {
    if (!memo->field_size)
        return NONE;
    int32_t value = (int32_t)(int8_t)bytes[memo->field];
    if (memo->field_size == sizeof value)
        memcpy(&value, bytes + memo->field, sizeof value);
    return memo->reference == REFERS_BY_NUMBER ? image_address(image, (uint32_t)value)
                                               : address + memo->length + (uint32_t)value;
}

bool decode(struct decoder *decoder, const uint8_t *bytes, uint32_t available, uint32_t address,
            struct instruction *instruction) {
    const struct memo *memo = recall(decoder, bytes, available);
    if (!memo)
        return false;
    uint32_t target = target_of(decoder->image, memo, bytes, address);
    // A stub may lie a gigabyte away, so it cannot reach what is further still.
    bool too_far = (memo->reference == REFERS_BY_ADDRESS || memo->reference == REFERS_BY_ACCESS) &&
                   target > decoder->image->reach;
    *instruction = (struct instruction){.address = address,
                                        .target = target,
                                        .marks = memo->marks | (too_far ? FIXED : 0),
                                        .length = memo->length,
                                        .field = memo->field,
                                        .kind = memo->kind,
                                        .reference = memo->reference,
                                        .moves_stack = memo->moves_stack,
                                        .reads = memo->reads,
                                        .kills = memo->kills};
    return true;
}

uint32_t machine_slot(const struct code *code, const struct instruction *branch) {
    if (branch->kind == CALL_INDIRECT || branch->kind == JUMP_INDIRECT)
        return branch->target;
    // An entry of the PLT may begin with endbr64, and mold's load an index.
    for (uint32_t address = branch->target, i = 0; i < 3 && span_holds(code->plt, address); i++) {
        struct decoded decoded;
        uint32_t available = code->plt.address + code->plt.size - address;
        const uint8_t *bytes = image_bytes(&code->image, address, available);
        if (!bytes || !decode_fully(bytes, available, &decoded))
            break;
        address += decoded.instruction.length;
        if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_JMP)
            return decoded.instruction.raw.disp.size
                       ? address + (uint32_t)decoded.instruction.raw.disp.value
                       : NONE;
    }
    return NONE;
}

// The nearest instruction before `from`, in a straight line, that writes a register.
static const struct instruction *last_write(const struct code *code, const struct chunk *chunk,
                                            const struct instruction *from, ZydisRegister target,
                                            struct decoded *decoded) {
    for (int i = 0;
         i < LOOK_BACK && from > first_of(code, chunk) && !(from->marks & (TARGETED | PINNED));
         i++) {
        *decoded = decode_again(code, --from);
        if (is_call(from) || from->kind == SYSCALL)
            break;
        if (writes(decoded, target))
            return from;
    }
    return NULL;
}

static bool is_indexed(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index != ZYDIS_REGISTER_NONE;
}

enum jump_style machine_jump_style(const struct code *code, const struct chunk *chunk,
                                   const struct instruction *jump) {
    struct decoded decoded = decode_again(code, jump);
    if (decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
        return is_indexed(decoded.operands) ? JUMP_BY_INDEX : JUMP_BY_OFFSET;
    if (decoded.operands->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return is_indexed(decoded.operands) ? JUMP_BY_INDEX : JUMP_BY_POINTER;
    if (!last_write(code, chunk, jump, decoded.operands->reg.value, &decoded))
        return JUMP_BY_POINTER;
    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    bool indexed = is_indexed(&decoded.operands[1]);
    if ((mnemonic == ZYDIS_MNEMONIC_ADD &&
         decoded.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) ||
        (mnemonic == ZYDIS_MNEMONIC_LEA && indexed))
        return JUMP_BY_OFFSET;
    return mnemonic == ZYDIS_MNEMONIC_MOV && indexed ? JUMP_BY_INDEX : JUMP_BY_POINTER;
}

uint32_t machine_syscall_number(const struct code *code, const struct chunk *chunk,
                                const struct instruction *call) {
    struct decoded decoded;
    if (!last_write(code, chunk, call, ZYDIS_REGISTER_RAX, &decoded))
        return NONE;
    const ZydisDecodedOperand *source = &decoded.operands[1];
    if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_XOR &&
        is_register(source, ZYDIS_REGISTER_RAX))
        return 0;
    bool constant = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
                    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return constant ? (uint32_t)source->imm.value.u : NONE;
}

bool machine_can_take_call(const struct code *code, const struct instruction *call) {
    struct decoded decoded = decode_again(code, call);
    bool on_stack = decoded.operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                    decoded.operands->mem.base == ZYDIS_REGISTER_RSP;
    return !(call->marks & FIXED) && !on_stack;
}

bool machine_stack_growth(const struct code *code, const struct instruction *instruction,
                          int32_t *growth) {
    struct decoded decoded = decode_again(code, instruction);
    const ZydisDecodedOperand *source = &decoded.operands[1];
    int32_t width = decoded.instruction.operand_width / 8;
    switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        *growth = width;
        return true;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        *growth = -width;
        return !(instruction->marks & SWITCHES);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_ADD:
        *growth =
            (int32_t)(decoded.instruction.mnemonic == ZYDIS_MNEMONIC_SUB ? source->imm.value.u
                                                                         : -source->imm.value.u);
        return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    case ZYDIS_MNEMONIC_LEA:
        *growth = (int32_t)-source->mem.disp.value;
        return source->mem.base == ZYDIS_REGISTER_RSP && !is_indexed(source);
    default:
        return false;
    }
}

bool machine_allocates(const struct code *code, const struct instruction *instruction) {
    enum { BETWEEN_REGISTERS = 3 }; // the length of such an instruction
    return instruction->moves_stack && instruction->length == BETWEEN_REGISTERS &&
           decode_again(code, instruction).instruction.mnemonic == ZYDIS_MNEMONIC_SUB;
}
