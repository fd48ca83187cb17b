// Wraps bytes in the least ELF file that the planner takes.
#ifndef TARE_TESTS_TINY_MODULE_H
#define TARE_TESTS_TINY_MODULE_H

#include "base/vec.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TEXT_START = 0x200 };

// What the symbol table says of a piece of code.
enum role { AS_FUNCTION, AS_LOCAL, AS_COLD_PART, AS_SETJMP, AS_GAP, ROLES };

struct tiny_module {
    VEC(uint8_t) text;
    VEC(Elf64_Sym) symbols;
    size_t loose; // how many of the last bytes lie outside the section
};

static const char TINY_NAMES[] = "\0.text\0f\0f.cold\0setjmp";

static inline void add_piece(struct tiny_module *module, enum role role, const void *bytes,
                             size_t size) {
    static const Elf64_Word names[] = {7, 7, 9, 16};
    uint8_t info =
        role == AS_LOCAL ? ELF64_ST_INFO(STB_LOCAL, STT_FUNC) : ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    if (!module->symbols.count)
        VEC_PUSH(module->symbols, (Elf64_Sym){0});
    if (role != AS_GAP)
        VEC_PUSH(module->symbols,
                 (Elf64_Sym){names[role], info, 0, 1, TEXT_START + module->text.count, size});
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(module->text, ((const uint8_t *)bytes)[i]);
}

static inline void write_at(int file, size_t offset, const void *bytes, size_t size) {
    if (size && pwrite(file, bytes, size, (off_t)offset) != (ssize_t)size)
        abort();
}

static inline int file_of(const void *bytes, size_t size) {
    int file = memfd_create("module", MFD_CLOEXEC);
    write_at(file, 0, bytes, size);
    return file;
}

// Frees the module, and returns its file.
static inline int finish_module(struct tiny_module *module) {
    size_t end = TEXT_START + module->text.count, symbols = (end + 7) / 8 * 8,
           symbols_size = module->symbols.count * sizeof(Elf64_Sym), names = symbols + symbols_size;
    struct headers {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
        Elf64_Shdr sections[4];
    } headers = {
        {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_type = ET_DYN,
         .e_machine = EM_X86_64,
         .e_version = EV_CURRENT,
         .e_phoff = offsetof(struct headers, segment),
         .e_shoff = offsetof(struct headers, sections),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1,
         .e_shentsize = sizeof(Elf64_Shdr),
         .e_shnum = COUNT_OF(headers.sections),
         .e_shstrndx = 3},
        {PT_LOAD, PF_R | PF_X, .p_filesz = end, .p_memsz = end, .p_align = 4096},
        {{0},
         {1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, TEXT_START, TEXT_START,
          .sh_size = module->text.count - module->loose},
         {0, SHT_SYMTAB, .sh_offset = symbols, .sh_size = symbols_size, .sh_link = 3, .sh_info = 1,
          .sh_entsize = sizeof(Elf64_Sym)},
         {0, SHT_STRTAB, .sh_offset = names, .sh_size = sizeof TINY_NAMES}}};
    int file = file_of(&headers, sizeof headers);
    write_at(file, TEXT_START, module->text.items, module->text.count);
    write_at(file, symbols, module->symbols.items, symbols_size);
    write_at(file, names, TINY_NAMES, sizeof TINY_NAMES);
    VEC_FREE(module->text);
    VEC_FREE(module->symbols);
    return file;
}

#endif
