// The layouts are in the LSB's "Exception Frames", and the instructions in DWARF 5, section 6.4.
#include "cfi/return_rules.h"

#include "cfi/registers.h"

#include <dwarf.h>
#include <stddef.h>

enum { WORD = sizeof(uint64_t), OPERAND_BITS = 0x3f, LONGEST_NUMBER = 64 };

// Past the end, these give 0 and lose the rule.
static uint64_t take(struct rule_reader *reader, size_t size) {
    uint64_t value = 0;
    reader->state.lost |= size > (size_t)(reader->end - reader->at);
    for (size_t i = 0; i < size && reader->at < reader->end; i++)
        value |= (uint64_t)*reader->at++ << 8 * i % LONGEST_NUMBER;
    return value;
}

static uint64_t take_leb128(struct rule_reader *reader, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < LONGEST_NUMBER; shift += 7)
        value |= ((byte = take(reader, 1)) & 0x7f) << shift;
    return is_signed && byte & 0x40 && shift < LONGEST_NUMBER ? value | UINT64_MAX << shift : value;
}

static void skip(struct rule_reader *reader, uint64_t size) {
    reader->at = size < (uint64_t)(reader->end - reader->at) ? reader->at + size : reader->end;
}

static size_t size_of(uint64_t encoding) {
    return (encoding & 7) == DW_EH_PE_udata4 ? sizeof(uint32_t) : WORD;
}

static void set_base(struct rule_state *state, uint64_t base) {
    state->base = base;
    state->realigned = false;
}

// The only expression that compilers write for a frame's address: a load through the frame pointer.
static void take_frame_expression(struct rule_reader *reader) {
    uint64_t size = take_leb128(reader, false);
    const uint8_t *start = reader->at;
    bool by_frame = take(reader, 1) == DW_OP_breg0 + DWARF_FRAME_POINTER;
    reader->state.offset = by_frame ? (int32_t)take_leb128(reader, true) : 0;
    reader->state.realigned =
        by_frame && take(reader, 1) == DW_OP_deref && (uint64_t)(reader->at - start) == size;
    reader->state.base = UINT64_MAX;
    reader->at = start;
    skip(reader, size);
}

static void save_register(struct rule_reader *reader, uint64_t column, uint64_t units) {
    if (column == DWARF_FRAME_POINTER)
        reader->state.saved_frame = (int32_t)(-units * (uint64_t)reader->data_unit - WORD);
}

static void restore_register(struct rule_reader *reader, uint64_t column) {
    if (column == DWARF_FRAME_POINTER)
        reader->state.saved_frame = reader->initial.saved_frame;
}

static void run_register_rule(struct rule_reader *reader, uint64_t opcode) {
    uint64_t column = take_leb128(reader, false);
    if (opcode == DW_CFA_offset_extended || opcode == DW_CFA_offset_extended_sf) {
        save_register(reader, column, take_leb128(reader, opcode == DW_CFA_offset_extended_sf));
        return;
    }
    restore_register(reader, column);
    if (column == reader->return_column) {
        reader->state.outermost = opcode == DW_CFA_undefined;
        reader->state.lost |= opcode != DW_CFA_undefined && opcode != DW_CFA_restore_extended;
    }
    if (opcode == DW_CFA_expression || opcode == DW_CFA_val_expression)
        skip(reader, take_leb128(reader, false));
    else if (opcode == DW_CFA_register || opcode == DW_CFA_val_offset)
        take_leb128(reader, false);
}

static void run_extended(struct rule_reader *reader, uint64_t opcode) {
    struct rule_state *state = &reader->state;
    bool factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        reader->address +=
            take(reader, (size_t)1 << (opcode - DW_CFA_advance_loc1)) * (uint64_t)reader->code_unit;
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_base(state, take_leb128(reader, false));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        state->offset =
            (int32_t)(take_leb128(reader, factored) * (factored ? (uint64_t)reader->data_unit : 1));
        break;
    case DW_CFA_def_cfa_register:
        set_base(state, take_leb128(reader, false));
        break;
    case DW_CFA_def_cfa_expression:
        take_frame_expression(reader);
        break;
    case DW_CFA_remember_state:
        reader->remembered[reader->depth++ % MOST_REMEMBERED] = *state;
        break;
    case DW_CFA_restore_state:
        if (reader->depth - 1 < MOST_REMEMBERED)
            *state = reader->remembered[--reader->depth];
        else
            state->lost = true;
        break;
    case DW_CFA_GNU_args_size:
        take_leb128(reader, false);
        break;
    case DW_CFA_offset_extended ... DW_CFA_register:
    case DW_CFA_expression:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset:
    case DW_CFA_val_expression:
        run_register_rule(reader, opcode);
        break;
    default:
        state->lost = true;
        reader->at = reader->end;
    }
}

static void run_to(struct rule_reader *reader, uint64_t address) {
    while (reader->at < reader->end && reader->address <= address) {
        uint64_t opcode = take(reader, 1), operand = opcode & OPERAND_BITS;
        if (opcode - operand == DW_CFA_advance_loc)
            reader->address += operand * (uint64_t)reader->code_unit;
        else if (opcode - operand == DW_CFA_offset)
            save_register(reader, operand, take_leb128(reader, false));
        else if (opcode - operand == DW_CFA_restore)
            restore_register(reader, operand);
        else
            run_extended(reader, opcode);
    }
}

static bool open_record(struct rule_reader *reader, const struct unwind_index *index,
                        uintptr_t record) {
    if (record < (uintptr_t)index->start || record >= (uintptr_t)index->end)
        return false;
    reader->at = (const uint8_t *)record;
    reader->end = index->end;
    uint64_t size = take(reader, sizeof(uint32_t));
    if (size > (uint64_t)(reader->end - reader->at))
        return false;
    reader->end = reader->at + size;
    return true;
}

// Runs a CIE. Returns how its entries write addresses, and sets `sized` if they give the size of
// their own augmentation.
static uint64_t read_common_entry(struct rule_reader *reader, bool *sized) {
    uint64_t encoding = DW_EH_PE_absptr;
    skip(reader, sizeof(uint32_t) + 1);
    const uint8_t *letter = reader->at;
    while (take(reader, 1))
        continue;
    reader->code_unit = (int64_t)take_leb128(reader, false);
    reader->data_unit = (int64_t)take_leb128(reader, true);
    reader->return_column = take_leb128(reader, false);
    *sized = !reader->state.lost && *letter == 'z';
    if (*sized) {
        uint64_t size = take_leb128(reader, false);
        const uint8_t *data = reader->at;
        for (; *letter; letter++) {
            if (*letter == 'R')
                encoding = take(reader, 1);
            else if (*letter == 'L' || *letter == 'P')
                skip(reader, *letter == 'L' ? 1 : size_of(take(reader, 1)));
        }
        reader->at = data;
        skip(reader, size);
    }
    run_to(reader, UINT64_MAX);
    reader->initial = reader->state;
    return encoding;
}

// The last entry that starts at or before the address, which is put in `start`; or 0.
static uintptr_t search(const struct unwind_index *index, uint64_t address, uint64_t *start) {
    struct __attribute__((packed)) table {
        uint8_t version, frames_encoding, count_encoding, row_encoding;
        uint32_t frames, count;
        struct __attribute__((packed)) row {
            int32_t start, entry;
        } rows[];
    } const *table = (const void *)index->header;
    if (!table || index->end - index->header < (ptrdiff_t)sizeof *table ||
        table->row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !table->count ||
        table->count > (size_t)(index->end - (const uint8_t *)table->rows) / sizeof *table->rows)
        return 0;
    uint64_t origin = (uintptr_t)table + index->bias;
    const struct row *row = table->rows;
    for (uint32_t count = table->count; count > 1; count -= count / 2)
        if (row[count / 2].start <= (int64_t)(address - origin))
            row += count / 2;
    *start = origin + (uint64_t)row->start;
    return *start <= address ? (uintptr_t)table + (uintptr_t)row->entry : 0;
}

void rules_open(struct rule_reader *reader, const struct unwind_index *index, uint64_t address) {
    reader->state = (struct rule_state){0};
    reader->depth = 0;
    reader->address = reader->end_address = 0;
    uint64_t start = 0;
    uintptr_t entry = search(index, address, &start);
    if (index->original)
        entry = index->original(entry);
    if (!open_record(reader, index, entry))
        return;
    uintptr_t field = (uintptr_t)reader->at;
    if (!open_record(reader, index, field - take(reader, sizeof(uint32_t))))
        return;
    bool sized;
    size_t size = size_of(read_common_entry(reader, &sized));
    open_record(reader, index, entry);
    skip(reader, sizeof(uint32_t) + size);
    reader->address = start;
    reader->end_address = start + take(reader, size);
    if (sized)
        skip(reader, take_leb128(reader, false));
}

struct return_rule rules_at(struct rule_reader *reader, uint64_t address) {
    const struct rule_state *state = &reader->state;
    if (address >= reader->end_address)
        return (struct return_rule){0};
    run_to(reader, address);
    if (state->outermost || state->lost)
        return (struct return_rule){.base = state->lost ? RETURN_UNKNOWN : RETURN_NONE};
    if (state->realigned)
        return (struct return_rule){RETURN_REALIGNED, state->offset, 0};
    if (state->base != DWARF_STACK_POINTER && state->base != DWARF_FRAME_POINTER)
        return (struct return_rule){0};
    return (struct return_rule){state->base == DWARF_STACK_POINTER ? RETURN_FROM_STACK
                                                                   : RETURN_FROM_FRAME,
                                (int32_t)((uint32_t)state->offset - WORD), state->saved_frame};
}
