#include "unwind/machine.h"

#include <Zydis/Zydis.h>
#include <ucontext.h>

enum { WORD = 8, CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, BND = 0xf2, DISPLACEMENT = 4 };

#define BEGINS(bytes, text) (memcmp(bytes, text, sizeof(text) - 1) == 0)

#define PUSH_RBP "\x55"
#define MOVE_RSP_TO_RBP "\x48\x89\xe5"
#define MOVE_RSP_TO_RBP_TOO "\x48\x8b\xec"
#define ADD_TO_RSP "\x48\x83\xc4"
#define RETURN "\xc3"
#define RETURN_AND_POP "\xc2"
#define ENDBR "\xf3\x0f\x1e\xfa"
#define CALL_THROUGH_MEMORY "\xff\x15"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define SYSCALL "\x0f\x05"
#define SIGRETURN "\x48\xc7\xc0\x0f\0\0\0" SYSCALL

static void add_saved(struct unwind_rule *rule, uint32_t number, int32_t offset) {
    rule->saved[rule->count++] = (struct saved_register){number, {.offset = offset}};
}

struct unwind_rule rule_by_frame_size(uint32_t size, bool saves_frame_pointer) {
    struct unwind_rule rule = {
        .guessed = true, .cfa_base = DWARF_STACK_POINTER, .cfa.offset = (int32_t)(size + WORD)};
    add_saved(&rule, DWARF_PC, -WORD);
    if (saves_frame_pointer)
        add_saved(&rule, DWARF_FRAME_POINTER, -2 * WORD);
    return rule;
}

struct unwind_rule rule_by_frame_pointer(void) {
    struct unwind_rule rule = rule_by_frame_size(WORD, true);
    rule.cfa_base = DWARF_FRAME_POINTER;
    return rule;
}

static struct unwind_rule rule_by_signal_context(void) {
    const int32_t registers = offsetof(ucontext_t, uc_mcontext.gregs);
    struct unwind_rule rule = {.ends_signal = true, .cfa_base = DWARF_STACK_POINTER};
    add_saved(&rule, DWARF_PC, registers + REG_RIP * WORD);
    add_saved(&rule, DWARF_STACK_POINTER, registers + REG_RSP * WORD);
    add_saved(&rule, DWARF_FRAME_POINTER, registers + REG_RBP * WORD);
    return rule;
}

bool rule_by_instructions(const uint8_t next[EPILOGUE_SIZE], bool interrupted,
                          struct unwind_rule *rule) {
    if (BEGINS(next, SIGRETURN))
        *rule = rule_by_signal_context();
    else if (BEGINS(next, ADD_TO_RSP) && next[3] <= INT8_MAX && BEGINS(next + 4, RETURN))
        *rule = rule_by_frame_size(next[3], false); // as in Python's trampolines
    else if (interrupted && (BEGINS(next, RETURN) || BEGINS(next, RETURN_AND_POP) ||
                             BEGINS(next, PUSH_RBP) || BEGINS(next, ENDBR)))
        *rule = rule_by_frame_size(0, false);
    else if (interrupted && (BEGINS(next, MOVE_RSP_TO_RBP) || BEGINS(next, MOVE_RSP_TO_RBP_TOO)))
        *rule = rule_by_frame_size(WORD, true);
    else
        return false;
    return true;
}

uint64_t prologue_depth(const uint8_t bytes[PROLOGUE_SIZE]) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    uint64_t depth = 0;
    for (size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeFull(
                            &decoder, bytes + at, PROLOGUE_SIZE - at, &instruction, operands)) &&
                        instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE;
         at += instruction.length) {
        if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH)
            depth += WORD;
        else if (instruction.mnemonic == ZYDIS_MNEMONIC_SUB &&
                 operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 operands[0].reg.value == ZYDIS_REGISTER_RSP &&
                 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s > 0)
            depth += operands[1].imm.value.u;
    }
    return depth;
}

static uint64_t displacement_at(const uint8_t *bytes) {
    int32_t displacement;
    memcpy(&displacement, bytes, sizeof displacement);
    return (uint64_t)displacement;
}

// The length of an indirect call, from its opcode on; or 0 for another instruction.
static size_t indirect_call_length(const uint8_t *bytes) {
    enum { CALL = 2, BY_REGISTER = 3, HAS_INDEX = 4, BY_RIP = 5 };
    static const size_t displacements[] = {0, 1, DISPLACEMENT, 0};
    unsigned mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, base = bytes[1] & 7;
    if (bytes[0] != GROUP_5 || operation != CALL)
        return 0;
    return 2 + displacements[mode] + (mode != BY_REGISTER && base == HAS_INDEX) +
           (!mode && base == BY_RIP ? DISPLACEMENT : 0);
}

bool ends_with_call(const uint8_t bytes[LONGEST_CALL]) {
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if (indirect_call_length(bytes + LONGEST_CALL - length) == length)
            return true;
    return bytes[LONGEST_CALL - DISPLACEMENT - 1] == CALL_RELATIVE;
}

struct branch call_ending_at(const uint8_t bytes[LONGEST_CALL], uint64_t end) {
    const uint8_t *field = bytes + LONGEST_CALL - DISPLACEMENT;
    bool indirect = BEGINS(field - 2, CALL_THROUGH_MEMORY);
    return indirect || field[-1] == CALL_RELATIVE
               ? (struct branch){end + displacement_at(field), indirect}
               : (struct branch){0};
}

uint64_t plt_slot(const uint8_t bytes[PLT_ENTRY_SIZE], uint64_t address) {
    size_t at = BEGINS(bytes, ENDBR) ? sizeof ENDBR - 1 : 0;
    at += bytes[at] == BND;
    return BEGINS(bytes + at, JUMP_THROUGH_MEMORY)
               ? address + at + 2 + DISPLACEMENT + displacement_at(bytes + at + 2)
               : 0;
}

bool is_system_call(const uint8_t bytes[SYSCALL_SIZE]) {
    return BEGINS(bytes, SYSCALL);
}
