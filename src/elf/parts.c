#include "elf/parts.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// libdw has already unpacked a section such as .zdebug_line.
struct part part_of(Elf *elf, const char *name) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (!found || !*found || strcmp(found + 1 + (found[1] == 'z'), name + 1) != 0 ||
            (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            return (struct part){name, data->d_buf, data->d_size};
    }
    return (struct part){name, NULL, 0};
}

static void bytes_put(bytes_t *to, const void *bytes, size_t size) {
    VEC_RESERVE(*to, to->count + size);
    memcpy(to->items + to->count, bytes, size);
    to->count += size;
}

void bytes_put_number(bytes_t *to, uint64_t number, size_t size) {
    bytes_put(to, &number, size);
}

void bytes_put_text(bytes_t *to, const char *text) {
    bytes_put(to, text, strlen(text) + 1);
}

static bool add_section(Elf *elf, struct part part, size_t name, uint32_t type) {
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (!data)
        return false;
    *data = (Elf_Data){(void *)part.bytes, ELF_T_BYTE, EV_CURRENT, part.size, 0, 1};
    return gelf_update_shdr(section, &(GElf_Shdr){.sh_name = (GElf_Word)name, .sh_type = type});
}

int file_of_parts(const struct part *parts, size_t count) {
    int file = memfd_create("split unit", MFD_CLOEXEC);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_WRITE, NULL);
    Elf64_Ehdr *header = elf64_newehdr(elf);
    bytes_t names = {0};
    bytes_put_text(&names, "");
    bool written = header;
    for (size_t i = 0; written && i < count; i++) {
        written = add_section(elf, parts[i], names.count, SHT_PROGBITS);
        bytes_put_text(&names, parts[i].name);
    }
    if (written) {
        header->e_ident[EI_DATA] = ELFDATA2LSB;
        header->e_version = EV_CURRENT;
        header->e_shstrndx = (Elf64_Half)(count + 1);
        written = add_section(elf, (struct part){"", names.items, names.count}, 0, SHT_STRTAB) &&
                  elf_update(elf, ELF_C_WRITE) > 0;
    }
    elf_end(elf);
    VEC_FREE(names);
    if (!written && file >= 0)
        close(file);
    return written ? file : -1;
}
