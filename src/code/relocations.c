// Finds the addresses of code that the data holds, and the names behind the slots of the GOT.
#include "code/code.h"
#include "code/machine.h"

#include <string.h>

static bool is_initialiser(const struct code *code, uint32_t place) {
    VEC_EACH (section, code->image.sections)
        if ((section->header.sh_type == SHT_INIT_ARRAY ||
             section->header.sh_type == SHT_PREINIT_ARRAY) &&
            span_holds(section->span, place))
            return true;
    return false;
}

static void add_pointer(struct code *code, uint32_t place, uint64_t value) {
    uint32_t address = image_address(&code->image, value);
    if (!image_is_code(&code->image, address))
        return;
    VEC_PUSH(code->pointers, address);
    if (is_initialiser(code, place))
        VEC_PUSH(code->initialisers, address);
}

static void add_stored_pointer(struct code *code, uint32_t place) {
    uint64_t value;
    if (image_read(&code->image, place, &value, sizeof value))
        add_pointer(code, place, value);
}

static void read_explicit(struct code *code, const struct section *section) {
    Elf *elf = code->image.elf;
    Elf_Scn *table = elf_getscn(elf, section->header.sh_link);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    Elf_Data *data = elf_getdata(section->handle, NULL), *symbols = elf_getdata(table, NULL);
    const struct section *got = image_section(&code->image, ".got");
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        uint32_t place = image_address(&code->image, relocation.r_offset),
                 number = (uint32_t)GELF_R_SYM(relocation.r_info);
        enum relocation_use use = machine_relocation_use(GELF_R_TYPE(relocation.r_info));
        GElf_Sym symbol = {0};
        if (use == RELOCATES_OTHER || (number && !gelf_getsym(symbols, (int)number, &symbol)))
            continue;
        const char *name = number ? elf_strptr(elf, table_header.sh_link, symbol.st_name) : NULL;
        if (name)
            *map_at(&code->slots, place, 0) = (uint32_t)VEC_PUSH(code->imports, name);
        if (use == RELOCATES_CONSTANT && got && span_holds(got->span, place))
            *map_at(&code->bound, place, 0) =
                image_address(&code->image, (uint64_t)relocation.r_addend);
        if (use != RELOCATES_CALL && (!number || symbol.st_shndx != SHN_UNDEF))
            add_pointer(code, place, symbol.st_value + (uint64_t)relocation.r_addend);
    }
}

// SHT_RELR: an address, then bitmaps of the words that follow it.
static void read_packed(struct code *code, const struct section *section) {
    uint32_t next = 0;
    uint64_t entry;
    for (uint32_t at = 0;
         at < section->span.size &&
         image_read(&code->image, section->span.address + at, &entry, sizeof entry);
         at += sizeof entry) {
        uint64_t bits = entry & 1 ? entry >> 1 : 1;
        if (!(entry & 1))
            next = image_address(&code->image, entry);
        for (uint32_t place = next; bits; bits >>= 1, place += sizeof entry)
            if (bits & 1)
                add_stored_pointer(code, place);
        next += (entry & 1 ? 63 : 1) * (uint32_t)sizeof entry;
    }
}

// A program at a fixed address needs no relocations, so any word may be a pointer.
static void read_every_word(struct code *code, const struct section *section) {
    uint32_t end = section->span.address + section->span.size;
    for (uint32_t place = (section->span.address + 7) & ~7U; place + sizeof(uint64_t) <= end;
         place += sizeof(uint64_t))
        add_stored_pointer(code, place);
}

static bool holds_data(const struct section *section) {
    uint32_t type = section->header.sh_type;
    return (type == SHT_PROGBITS || (type >= SHT_INIT_ARRAY && type <= SHT_PREINIT_ARRAY)) &&
           !(section->header.sh_flags & SHF_EXECINSTR) &&
           strncmp(section->name, ".eh_frame", 9) != 0 &&
           strcmp(section->name, ".gcc_except_table") != 0;
}

void read_relocations(struct code *code) {
    VEC_EACH (section, code->image.sections) {
        if (!section->span.size)
            continue;
        if (section->header.sh_type == SHT_RELA)
            read_explicit(code, section);
        else if (section->header.sh_type == SHT_RELR)
            read_packed(code, section);
        else if (code->image.header.e_type == ET_EXEC && holds_data(section))
            read_every_word(code, section);
    }
}
