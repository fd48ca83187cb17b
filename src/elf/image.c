#include "elf/image.h"

#include "base/descriptors.h"
#include "base/map.h"
#include "elf/debug_files.h"
#include "elf/machine.h"
#include "elf/split_units.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_SIZE = 1 << 30, PAGE = 4096 };

static bool read_segments(struct image *image, struct error *error) {
    size_t count = 0, file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &file_size);
    elf_getphdrnum(image->elf, &count);
    for (size_t i = 0; file && i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(image->elf, (int)i, &segment) || segment.p_type != PT_LOAD)
            continue;
        if (!image->segments.count)
            image->base = segment.p_vaddr / PAGE * PAGE;
        uint64_t address = segment.p_vaddr - image->base;
        if (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset ||
            address < image->size)
            return fail(error, "its segments are damaged");
        // Zeroed data may be of any size: stubs reach what the code reaches.
        if (address > MOST_SIZE || segment.p_filesz > MOST_SIZE - address)
            return fail(error, "it is larger than 1 GB");
        image->size = (uint32_t)(address + segment.p_filesz);
        image->reach = address + segment.p_memsz < MOST_SIZE ? (uint32_t)(address + segment.p_memsz)
                                                             : MOST_SIZE;
        VEC_PUSH(image->segments, (struct loaded){{(uint32_t)address, (uint32_t)segment.p_filesz},
                                                  file + segment.p_offset,
                                                  segment.p_flags});
    }
    return image->segments.count || fail(error, "it has nothing to load");
}

static void read_sections(struct image *image) {
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(image->elf, handle));) {
        struct section section = {.handle = handle};
        if (!gelf_getshdr(handle, &section.header) ||
            !(section.name = elf_strptr(image->elf, names, section.header.sh_name)))
            continue;
        uint32_t address = image_address(image, section.header.sh_addr);
        if (section.header.sh_flags & SHF_ALLOC && section.header.sh_type != SHT_NOBITS &&
            section.header.sh_size < MOST_SIZE &&
            image_bytes(image, address, (uint32_t)section.header.sh_size))
            section.span = (struct plan_span){address, (uint32_t)section.header.sh_size};
        VEC_PUSH(image->sections, section);
    }
}

static void infer_section(struct image *image, const char *name, struct plan_span span,
                          uint64_t flags) {
    GElf_Shdr header = {.sh_type = SHT_PROGBITS,
                        .sh_flags = SHF_ALLOC | flags,
                        .sh_addr = image->base + span.address,
                        .sh_size = span.size};
    VEC_PUSH(image->sections, (struct section){name, header, NULL, span});
}

// The header of the unwind tables says where they begin, and a record of no length ends them.
static void infer_unwind_tables(struct image *image, uint32_t address) {
    struct {
        uint8_t version, encodings[3];
        uint32_t distance;
    } header;
    if (!image_read(image, address, &header, sizeof header) ||
        header.encodings[0] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    uint32_t start = address + (uint32_t)offsetof(__typeof__(header), distance) + header.distance;
    const struct loaded *segment = image_segment(image, start);
    infer_section(image, ".eh_frame_hdr", (struct plan_span){address, sizeof header}, 0);
    if (segment)
        infer_section(image, ".eh_frame",
                      (struct plan_span){start, segment->span.address + segment->span.size - start},
                      0);
}

static void infer_sections(struct image *image) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            infer_unwind_tables(image, image_address(image, segment.p_vaddr));
    VEC_EACH (loaded, image->segments)
        if (loaded->flags & PF_X)
            infer_section(image, ".text", loaded->span, SHF_EXECINSTR);
}

// libdw overlooks the index of the unwind tables if its section follows theirs, as gold's does, and
// then reads every entry. Shown the file without its sections, it finds the index by its segment.
static Dwarf_CFI *open_cfi(struct image *image, int file) {
    const struct section *tables = image_section(image, ".eh_frame");
    const struct section *index = image_section(image, ".eh_frame_hdr");
    size_t size = 0;
    elf_rawfile(image->elf, &size);
    Elf64_Ehdr *header = tables && index && index > tables
                             ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0)
                             : MAP_FAILED;
    if (header == MAP_FAILED)
        return dwarf_getcfi_elf(image->elf);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    image->bare = (struct bare_file){header, size, elf_memory((char *)header, size)};
    Dwarf_CFI *cfi = dwarf_getcfi_elf(image->bare.elf);
    return cfi ? cfi : dwarf_getcfi_elf(image->elf);
}

bool image_open(struct image *image, int file, const char *path, bool debug_files,
                struct error *error) {
    static const Dwfl_Callbacks with = {.find_debuginfo = find_local_debug_file},
                                without = {.find_debuginfo = find_no_debug_file};
    *image = (struct image){.path = text_of("%s", path),
                            .debug_files = debug_files,
                            .session = dwfl_begin(debug_files ? &with : &without)};
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 && errno == EMFILE)
        return fail(error, NO_DESCRIPTORS);
    image->module = dwfl_report_elf(image->session, path, path, copy, 0, true);
    if (!image->module)
        close(copy);
    dwfl_report_end(image->session, NULL, NULL);
    GElf_Addr bias;
    if (!(image->elf = dwfl_module_getelf(image->module, &bias)) ||
        !gelf_getehdr(image->elf, &image->header))
        return fail(error, "it is not an ELF file");
    if (!machine_runs(&image->header))
        return fail(error, "it is not an " MACHINE_NAME " program or library");
    if (!read_segments(image, error))
        return false;
    read_sections(image);
    image->headerless = !image->sections.count;
    if (image->headerless)
        infer_sections(image);
    image->cfi = open_cfi(image, file);
    return true;
}

void image_close(struct image *image) {
    dwarf_cfi_end(image->cfi);
    elf_end(image->bare.elf);
    if (image->bare.bytes)
        munmap(image->bare.bytes, image->bare.size);
    free(image->path);
    split_units_close(image->module);
    dwfl_end(image->session);
    VEC_FREE(image->segments);
    VEC_FREE(image->sections);
}

uint32_t image_address(const struct image *image, uint64_t address) {
    return address - image->base <= image->size ? (uint32_t)(address - image->base) : NONE;
}

uint32_t image_code_address(const struct image *image, uint32_t offset) {
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, NULL);
    VEC_EACH (segment, image->segments) {
        uint32_t distance = offset - (uint32_t)(segment->bytes - file);
        if (segment->flags & PF_X && distance < segment->span.size)
            return segment->span.address + distance;
    }
    return NONE;
}

const struct loaded *image_segment(const struct image *image, uint32_t address) {
    VEC_EACH (segment, image->segments)
        if (span_holds(segment->span, address))
            return segment;
    return NULL;
}

const uint8_t *image_bytes(const struct image *image, uint32_t address, uint32_t size) {
    const struct loaded *segment = image_segment(image, address);
    if (!segment || size > segment->span.size - (address - segment->span.address))
        return NULL;
    return segment->bytes + (address - segment->span.address);
}

bool image_read(const struct image *image, uint32_t address, void *value, uint32_t size) {
    const uint8_t *bytes = image_bytes(image, address, size);
    if (bytes)
        memcpy(value, bytes, size);
    return bytes;
}

bool image_is_code(const struct image *image, uint32_t address) {
    const struct loaded *segment = image_segment(image, address);
    return segment && segment->flags & PF_X;
}

const struct section *image_section(const struct image *image, const char *name) {
    VEC_EACH (section, image->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

struct unwind_index image_unwind_index(const struct image *image) {
    const struct section *header = image_section(image, ".eh_frame_hdr");
    const struct loaded *segment =
        header && header->span.size ? image_segment(image, header->span.address) : NULL;
    if (!segment)
        return (struct unwind_index){0};
    return (struct unwind_index){image_bytes(image, header->span.address, 1), segment->bytes,
                                 segment->bytes + segment->span.size,
                                 segment->span.address - (uintptr_t)segment->bytes, NULL};
}

struct frame_rule image_frame_rule(const struct image *image, uint32_t address) {
    struct unwind_index index = image_unwind_index(image);
    struct rule_reader reader;
    rules_open(&reader, &index, address);
    struct return_rule rule = rules_at(&reader, address);
    return (struct frame_rule){address >= reader.end_address    ? RULE_NONE
                               : rule.base == RETURN_FROM_STACK ? RULE_STACK
                               : rule.base == RETURN_FROM_FRAME ? RULE_FRAME
                                                                : RULE_OTHER,
                               rule.offset};
}

char *image_build_id(const struct image *image) {
    return build_id_of(image->elf);
}

bool is_go(Elf *elf) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && (strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".note.go.buildid") == 0))
            return true;
    }
    return false;
}
