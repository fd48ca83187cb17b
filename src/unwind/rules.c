#include "unwind/rules.h"

#include "unwind/lookahead.h"
#include "unwind/machine.h"

#include <dwarf.h>
#include <string.h>

static bool read_cfa(Dwarf_Frame *frame, struct unwind_rule *rule) {
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &steps, &count) != 0 || !count)
        return false;
    if (count > 1 || steps->atom != DW_OP_bregx) {
        rule->cfa = (struct formula){steps, (uint32_t)count, 0};
        return true;
    }
    rule->cfa_base = (uint8_t)steps->number;
    rule->cfa.offset = (int32_t)steps->number2;
    return steps->number < DWARF_REGISTERS;
}

// The expression for a value that has been moved to another register.
static const Dwarf_Op *register_copy(uint32_t number) {
    static Dwarf_Op copies[DWARF_REGISTERS];
    copies[number] = (Dwarf_Op){.atom = DW_OP_regx, .number = number};
    return &copies[number];
}

// libdw writes the simple rules into `room`. A real expression lasts as long as its table.
static void read_saved(Dwarf_Frame *frame, uint32_t number, struct unwind_rule *rule) {
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, (int)number, room, &steps, &count) != 0 || !count) {
        rule->outermost |= number == DWARF_PC;
        return;
    }
    struct formula place = {steps, (uint32_t)count, 0};
    if (steps == room) {
        if (steps[count - 1].atom == DW_OP_stack_value)
            return; // as for the stack pointer, which is the frame's address
        if (steps->atom == DW_OP_call_frame_cfa)
            place = (struct formula){.offset = count > 1 ? (int32_t)steps[1].number : 0};
        else if (steps->number < DWARF_REGISTERS)
            place.steps = register_copy((uint32_t)steps->number);
        else
            return;
    }
    rule->saved[rule->count++] = (struct saved_register){number, place};
}

static bool read_dwarf(Dwarf_CFI *table, uint64_t address, struct unwind_rule *rule) {
    Dwarf_Frame *frame = NULL;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return false;
    dwarf_frame_info(frame, NULL, NULL, &rule->ends_signal);
    bool known = read_cfa(frame, rule);
    for (uint32_t number = 0; known && number < DWARF_REGISTERS; number++)
        read_saved(frame, number, rule);
    free(frame);
    return known;
}

// A function that changes stacks is left by its frame pointer, if it has a frame.
static bool read_go(const struct code_file *file, uint64_t address, struct unwind_rule *rule) {
    struct go_frame frame;
    if (!go_table_frame(&file->go, address, &frame))
        return false;
    *rule = frame.switches_stacks ? rule_by_frame_pointer()
                                  : rule_by_frame_size(frame.size, frame.size > 0);
    rule->guessed = false;
    rule->outermost = frame.outermost || (frame.switches_stacks && !frame.size);
    return true;
}

static bool read_rule(const struct code_file *file, uint64_t address, struct unwind_rule *rule) {
    if (read_go(file, address, rule) || read_dwarf(file->image.cfi, address, rule))
        return true;
    Dwarf_Addr bias = 0;
    Dwarf_CFI *debug = image_section(&file->image, ".debug_frame")
                           ? dwfl_module_dwarf_cfi(file->image.module, &bias)
                           : NULL;
    *rule = (struct unwind_rule){0};
    return read_dwarf(debug, address, rule);
}

static uint64_t hash_formula(uint64_t hash, struct formula formula) {
    const uint64_t words[] = {(uintptr_t)formula.steps, (uint32_t)formula.offset};
    return hash_bytes(hash, words, sizeof words);
}

static uint64_t hash_rule(const struct unwind_rule *rule) {
    const uint8_t head[] = {rule->outermost, rule->ends_signal, rule->guessed, rule->cfa_base};
    uint64_t hash = hash_formula(hash_bytes(HASH_START, head, sizeof head), rule->cfa);
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->count;
         saved++)
        hash = hash_formula(hash_bytes(hash, &saved->number, sizeof saved->number), saved->place);
    return hash;
}

// One map finds a file's rules in three ways.
enum { BY_ADDRESS, BY_GUESSED_ADDRESS, BY_HASH };
#define NO_RULE (NONE - 1)

// A file has few distinct rules, so equal ones are shared.
static uint32_t keep_rule(struct code_file *file, const struct unwind_rule *rule) {
    uint32_t *index = map_at(&file->rule_at, hash_rule(rule), BY_HASH);
    if (*index == NONE)
        *index =
            (uint32_t)VEC_PUSH(file->rules, memcpy(zeroed(1, sizeof *rule), rule, sizeof *rule));
    return *index;
}

static const struct unwind_rule *cached_rule(struct code_file *file, uint32_t address,
                                             uint64_t way) {
    uint32_t index = map_get(&file->rule_at, address, way);
    if (index == NONE) {
        struct unwind_rule rule = {0};
        bool found = way == BY_ADDRESS ? read_rule(file, file->image.base + address, &rule)
                                       : rule_by_lookahead(&file->image, address, &rule);
        index = found ? keep_rule(file, &rule) : NO_RULE;
        *map_at(&file->rule_at, address, way) = index;
    }
    return index == NO_RULE ? NULL : file->rules.items[index];
}

const struct unwind_rule *rule_at(struct code_file *file, uint32_t address) {
    return cached_rule(file, address, BY_ADDRESS);
}

const struct unwind_rule *rule_guessed_at(struct code_file *file, uint32_t address) {
    return cached_rule(file, address, BY_GUESSED_ADDRESS);
}
