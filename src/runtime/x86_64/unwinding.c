// Lets exceptions, backtrace and gdb get through a stub. To them it is a signal frame that
// interrupted the instruction which it stands in for, so that function's own tables do the rest.
// One DWARF expression finds that instruction, by binary search in the plan's origins.
#include "format/plan.h"
#include "runtime/runtime.h"

#include <dwarf.h>
#include <elf.h>

enum { RSP = 7, RIP = 16 };                                   // DWARF's register numbers
enum { TEXT = 1, FRAMES, SYMBOLS, NAMES, SECTIONS };          // of the object shown to gdb
enum { JIT_REGISTER = 1, JIT_UNREGISTER };                    // from gdb's "JIT Interface"
static const char names[] = "\0.text\0.eh_frame\0tare probe"; // at 1, 7 and 17

struct jit_entry {
    struct jit_entry *next, *previous;
    const void *object;
    uint64_t size;
};

struct object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTIONS];
    Elf64_Sym symbols[2];
    char names[sizeof names];
    _Alignas(8) uint8_t frames[384];
};

struct unwinding {
    struct jit_entry entry;
    struct {
        uint8_t version, frames_encoding, count_encoding, table_encoding;
        int32_t frames;
    } header;
    struct object object;
};

const size_t unwinding_size = sizeof(struct unwinding);

// gdb finds these two by name.
struct {
    uint32_t version, action;
    struct jit_entry *changed, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline, used)) void __jit_debug_register_code(void) {
    __asm__ volatile("" ::: "memory");
}

static void put(uint8_t **at, uint64_t value, size_t size) {
    memcpy(*at, &value, size);
    *at += size;
}

static void put_bytes(uint8_t **at, const uint8_t *bytes, size_t size) {
    memcpy(*at, bytes, size);
    *at += size;
}

#define PUT(at, ...)                                                                               \
    put_bytes(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_constant(uint8_t **at, uint64_t value) {
    PUT(at, DW_OP_const8u);
    put(at, value, 8);
}

// Leaves the address of the origin that covers the program counter.
static void put_search(uint8_t **at, const struct plan *plan) {
    const uint8_t size = sizeof(struct plan_origin);
    put_constant(at, (uintptr_t)PLAN_TABLE(plan, origins));
    put_constant(at, plan->origins.count);
    const uint8_t *loop = *at;                                          // first, count
    PUT(at, DW_OP_lit1, DW_OP_plus, DW_OP_dup, DW_OP_lit1, DW_OP_shr);  // first, count + 1, kept
    PUT(at, DW_OP_rot, DW_OP_lit1, DW_OP_minus, DW_OP_lit1, DW_OP_shr); // kept, first, half
    PUT(at, DW_OP_const1u, size, DW_OP_mul, DW_OP_over, DW_OP_over);    // ... step, first, step
    PUT(at, DW_OP_plus, DW_OP_deref_size, 4);                           // ... step, offset
    put_constant(at, (uintptr_t)plan);
    PUT(at, DW_OP_plus, DW_OP_breg0 + RIP, 0, DW_OP_le, DW_OP_mul); // kept, first, step or 0
    PUT(at, DW_OP_plus, DW_OP_swap, DW_OP_dup, DW_OP_lit1, DW_OP_gt, DW_OP_bra); // first, kept
    put(at, (uint64_t)(loop - (*at + 2)), 2);
    PUT(at, DW_OP_drop);
}

// The rule that a register's value is `field` of that origin; the caller adds to it and closes it.
static uint8_t *open_rule(uint8_t **at, const struct plan *plan, uint8_t target, uint8_t field,
                          uint8_t size) {
    PUT(at, DW_CFA_val_expression, target, 0);
    uint8_t *length = *at - 1;
    put_search(at, plan);
    PUT(at, DW_OP_plus_uconst, field, DW_OP_deref_size, size);
    return length;
}

static void close_rule(uint8_t **at, uint8_t *length) {
    PUT(at, DW_OP_plus);
    *length = (uint8_t)(*at - length - 1);
}

static void close_record(uint8_t **at, uint8_t *record) {
    while ((*at - record) % 8)
        PUT(at, DW_CFA_nop);
    put(&record, (uint64_t)(*at - record - 4), 4);
}

static size_t write_frames(uint8_t *start, const struct plan *plan, uintptr_t module) {
    uint8_t *at = start + 8;
    PUT(&at, 1, 'z', 'S', 0, 1, 1, RIP, 0); // version, augmentation, alignments, return column
    close_record(&at, start);

    uint8_t *record = at;
    at += 4;
    put(&at, (uint64_t)(at - start), 4);
    put(&at, (uintptr_t)PLAN_TABLE(plan, code), 8);
    put(&at, plan->code.count, 8);
    // libgcc tells frames apart by their CFA, so this one's must differ from the stack pointer.
    PUT(&at, 0, DW_CFA_def_cfa, RSP, 2);
    uint8_t *rule = open_rule(&at, plan, RIP, offsetof(struct plan_origin, address), 4);
    put_constant(&at, module);
    close_rule(&at, rule);
    rule = open_rule(&at, plan, RSP, offsetof(struct plan_origin, lowered), 2);
    PUT(&at, DW_OP_breg0 + RSP, 0);
    close_rule(&at, rule);
    close_record(&at, record);
    return (size_t)(at + 4 - start); // a zero length ends the table
}

static void write_object(struct object *object, const struct plan *plan, size_t frames_size) {
    uintptr_t code = (uintptr_t)PLAN_TABLE(plan, code);
    object->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct object, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTIONS,
        .e_shstrndx = NAMES};
    object->sections[TEXT] = (Elf64_Shdr){.sh_name = 1,
                                          .sh_type = SHT_NOBITS,
                                          .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                          .sh_addr = code,
                                          .sh_size = plan->code.count};
    object->sections[FRAMES] = (Elf64_Shdr){.sh_name = 7,
                                            .sh_type = SHT_PROGBITS,
                                            .sh_flags = SHF_ALLOC,
                                            .sh_addr = (uintptr_t)object->frames,
                                            .sh_offset = offsetof(struct object, frames),
                                            .sh_size = frames_size};
    object->sections[SYMBOLS] = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                             .sh_offset = offsetof(struct object, symbols),
                                             .sh_size = sizeof object->symbols,
                                             .sh_link = NAMES,
                                             .sh_info = 1,
                                             .sh_entsize = sizeof(Elf64_Sym)};
    object->sections[NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                           .sh_offset = offsetof(struct object, names),
                                           .sh_size = sizeof names};
    object->symbols[1] = (Elf64_Sym){.st_name = 17,
                                     .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                     .st_shndx = TEXT,
                                     .st_size = plan->code.count};
    memcpy(object->names, names, sizeof names);
}

static void tell_debugger(struct jit_entry *entry, uint32_t action) {
    __jit_debug_descriptor.changed = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

void unwinding_describe(struct unwinding *unwinding, const struct plan *plan, uintptr_t module) {
    struct object *object = &unwinding->object;
    write_object(object, plan, write_frames(object->frames, plan, module));
    unwinding->header.version = 1;
    unwinding->header.frames_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
    unwinding->header.count_encoding = unwinding->header.table_encoding = DW_EH_PE_omit;
    unwinding->header.frames = (int32_t)(object->frames - (uint8_t *)&unwinding->header.frames);

    struct jit_entry *entry = &unwinding->entry;
    *entry = (struct jit_entry){__jit_debug_descriptor.first, NULL, object, sizeof *object};
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    tell_debugger(entry, JIT_REGISTER);
}

void unwinding_forget(struct unwinding *unwinding) {
    struct jit_entry *entry = &unwinding->entry;
    *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    tell_debugger(entry, JIT_UNREGISTER);
}

void *unwinding_header(struct unwinding *unwinding) {
    return &unwinding->header;
}
