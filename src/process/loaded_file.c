#include "process/loaded_file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_SIZE = 1 << 30, PAGE = 4096 };

struct copy {
    int memory, file;
    uint64_t start; // of the module in memory
    Elf64_Ehdr header;
};

static bool read_at(int file, uint64_t offset, void *bytes, size_t size) {
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

// The nearest mapping of the file's first page, at or below this one; or 0.
static uint64_t start_of_module(uint32_t pid, const struct mapping *mapping) {
    mappings_t mappings = mappings_read(pid);
    uint64_t start = 0;
    const struct mapping *before = NULL;
    VEC_EACH (other, mappings) {
        // Some linkers put several segments in the first page.
        bool continues = before && map_same_file(before, other) && !before->offset;
        if (map_same_file(other, mapping) && !other->offset && other->start <= mapping->start &&
            !continues)
            start = other->start;
        before = other;
    }
    mappings_free(&mappings);
    return start;
}

static bool copy_segment(const struct copy *copy, const Elf64_Phdr *segment, uint64_t bias) {
    if (segment->p_offset > MOST_SIZE || segment->p_filesz > MOST_SIZE)
        return false;
    void *bytes = zeroed(segment->p_filesz + 1, 1);
    bool copied = read_at(copy->memory, bias + segment->p_vaddr, bytes, segment->p_filesz) &&
                  write_at(copy->file, segment->p_offset, bytes, segment->p_filesz);
    free(bytes);
    return copied;
}

// glibc's loader adds the bias to some of the addresses in the dynamic section.
static void undo_relocation(const struct copy *copy, const Elf64_Phdr *dynamic, uint64_t bias) {
    Elf64_Dyn entry;
    for (uint64_t at = dynamic->p_offset; at - dynamic->p_offset < dynamic->p_filesz &&
                                          read_at(copy->file, at, &entry, sizeof entry);
         at += sizeof entry) {
        if (entry.d_un.d_ptr - copy->start >= MOST_SIZE)
            continue;
        entry.d_un.d_ptr -= bias;
        write_at(copy->file, at, &entry, sizeof entry);
    }
}

static bool copy_segments(struct copy *copy) {
    Elf64_Ehdr *header = &copy->header;
    Elf64_Phdr *segments = zeroed(header->e_phnum + 1U, sizeof *segments);
    bool copied = read_at(copy->memory, copy->start + header->e_phoff, segments,
                          header->e_phnum * sizeof *segments);
    const Elf64_Phdr *first = NULL, *dynamic = NULL;
    uint64_t bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            dynamic = segment;
        if (segment->p_type != PT_LOAD)
            continue;
        first = first ? first : segment;
        bias = copy->start - first->p_vaddr / PAGE * PAGE;
        copied = copied && copy_segment(copy, segment, bias);
    }
    if (copied && dynamic)
        undo_relocation(copy, dynamic, bias);
    free(segments);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    return copied && write_at(copy->file, 0, header, sizeof *header);
}

int copy_loaded_file(uint32_t pid, const struct mapping *mapping) {
    struct copy copy = {.memory = open_as(pid, AT_FDCWD, "/proc/self/mem"),
                        .file = memfd_create("loaded file", MFD_CLOEXEC),
                        .start = start_of_module(pid, mapping)};
    bool copied = read_at(copy.memory, copy.start, &copy.header, sizeof copy.header) &&
                  memcmp(copy.header.e_ident, ELFMAG, SELFMAG) == 0 &&
                  copy.header.e_ident[EI_CLASS] == ELFCLASS64 && copy_segments(&copy);
    if (copy.memory >= 0)
        close(copy.memory);
    if (!copied && copy.file >= 0)
        close(copy.file);
    return copied ? copy.file : -1;
}
