#include "profile/source/instruction_text.h"

#include <Zydis/Zydis.h>
#include <stdio.h>

static ZydisFormatter plain_formatter(void) {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    static const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < sizeof paddings / sizeof *paddings; i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    return formatter;
}

struct instruction_text instruction_text(const uint8_t *bytes, size_t available, uint64_t address) {
    struct instruction_text result = {.length = 1};
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &instruction, operands))) {
        snprintf(result.text, sizeof result.text, "db 0x%02x", *bytes);
        return result;
    }
    ZydisFormatter formatter = plain_formatter();
    ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
                                    instruction.operand_count_visible, result.text,
                                    sizeof result.text, address, NULL);
    result.length = instruction.length;
    ZyanU64 target;
    if (instruction.operand_count_visible && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, operands, address, &target)))
        result.target = target;
    return result;
}
