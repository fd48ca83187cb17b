#include "elf/zstd_sections.h"

#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum { COMPRESSED_BY_ZSTD = 2, ALIGNMENT = 16 };

static bool is_packed(Elf_Scn *section, GElf_Chdr *packing) {
    return gelf_getchdr(section, packing) && packing->ch_type == COMPRESSED_BY_ZSTD;
}

// Adds the section to the end of the copy, and points its header there.
static bool unpack(int copy, Elf *elf, Elf_Scn *section, uint64_t size) {
    GElf_Ehdr file;
    GElf_Shdr header;
    const Elf_Data *packed = elf_rawdata(section, NULL);
    if (!packed || packed->d_size < sizeof(Elf64_Chdr) || !gelf_getehdr(elf, &file) ||
        !gelf_getshdr(section, &header))
        return false;
    void *bytes = malloc(size); // the size is the file's word, so it may be absurd
    off_t end = (lseek(copy, 0, SEEK_END) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    header.sh_offset = (uint64_t)end;
    header.sh_size = size;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    off_t place = (off_t)(file.e_shoff + elf_ndxscn(section) * sizeof header);
    bool done = bytes &&
                ZSTD_decompress(bytes, size, (const char *)packed->d_buf + sizeof(Elf64_Chdr),
                                packed->d_size - sizeof(Elf64_Chdr)) == size &&
                lseek(copy, end, SEEK_SET) == end && write_all(copy, bytes, size) &&
                pwrite(copy, &header, sizeof header, place) == sizeof header;
    free(bytes);
    return done;
}

int copy_without_zstd(Elf *elf) {
    int copy = -1;
    bool intact = gelf_getclass(elf) == ELFCLASS64;
    GElf_Chdr packing;
    for (Elf_Scn *section = NULL; intact && (section = elf_nextscn(elf, section));) {
        if (!is_packed(section, &packing))
            continue;
        if (copy < 0) {
            size_t size = 0;
            const char *bytes = elf_rawfile(elf, &size);
            copy = memfd_create("debug sections", MFD_CLOEXEC);
            intact = copy >= 0 && bytes && write_all(copy, bytes, size);
        }
        intact = intact && unpack(copy, elf, section, packing.ch_size);
    }
    if (!intact && copy >= 0)
        close(copy);
    return intact ? copy : -1;
}

int without_zstd(int file) {
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL);
    int copy = elf ? copy_without_zstd(elf) : -1;
    elf_end(elf);
    if (copy >= 0)
        close(file);
    return copy >= 0 ? copy : file;
}
