// Describes a module's stubs to the unwind tables, and to gdb as a small object file in memory.
#include "runtime/frame_tables.h"
#include "runtime/runtime.h"

#include <elf.h>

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
    struct frame_table table;
};

struct unwinding {
    struct jit_entry entry;
    const struct plan *plan;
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
                                            .sh_addr = (uintptr_t)object->table.frames,
                                            .sh_offset = offsetof(struct object, table.frames),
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
    unwinding->plan = plan;
    stubs_list(plan, module);
    write_object(object, plan, frame_table_for_debugger(&object->table, plan));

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
    stubs_unlist(unwinding->plan);
}
