#include "elf/image.h"

#include "base/map.h"
#include "elf/machine.h"

#include <dwarf.h>
#include <fcntl.h>

#include <string.h>
#include <unistd.h>

enum { MOST_SIZE = 1 << 30, PAGE = 4096 };

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum,
                              char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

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

bool image_open(struct image *image, int file, const char *path, bool debug_files,
                struct error *error) {
    static const Dwfl_Callbacks with = {.find_debuginfo = dwfl_standard_find_debuginfo},
                                without = {.find_debuginfo = find_no_debug_file};
    *image = (struct image){.session = dwfl_begin(debug_files ? &with : &without)};
    image->cfi_lock = zeroed(1, sizeof(pthread_mutex_t));
    pthread_mutex_init(image->cfi_lock, NULL);
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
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
    image->cfi = dwarf_getcfi_elf(image->elf);
    return image->sections.count || fail(error, "it has no section headers");
}

void image_close(struct image *image) {
    dwarf_cfi_end(image->cfi);
    free(image->cfi_lock);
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

static struct frame_rule read_frame_rule(const struct image *image, uint32_t address) {
    Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(image->cfi, image->base + address, &frame) != 0)
        return (struct frame_rule){RULE_NONE, 0};
    struct frame_rule rule = {RULE_OTHER, 0};
    Dwarf_Op room[3], *cfa = NULL, *returns = NULL;
    size_t count = 0, steps = 0;
    dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room, &returns, &steps);
    if (steps && dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
        cfa->atom == DW_OP_bregx &&
        (cfa->number == DWARF_STACK_POINTER || cfa->number == DWARF_FRAME_POINTER))
        rule = (struct frame_rule){cfa->number == DWARF_STACK_POINTER ? RULE_STACK : RULE_FRAME,
                                   (int32_t)(cfa->number2 - sizeof(uint64_t))};
    free(frame);
    return rule;
}

struct frame_rule image_frame_rule(const struct image *image, uint32_t address) {
    pthread_mutex_lock(image->cfi_lock);
    struct frame_rule rule = read_frame_rule(image, address);
    pthread_mutex_unlock(image->cfi_lock);
    return rule;
}

uint64_t image_saved_frame_pointer(const struct image *image, uint32_t address) {
    Dwarf_Frame *frame = NULL;
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;
    if (dwarf_cfi_addrframe(image->cfi, image->base + address, &frame) == 0)
        dwarf_frame_register(frame, DWARF_FRAME_POINTER, room, &steps, &count);
    bool saved = count == 2 && steps[0].atom == DW_OP_call_frame_cfa;
    uint64_t distance = saved ? -steps[1].number - sizeof(uint64_t) : 0;
    free(frame);
    return distance;
}

char *image_build_id(const struct image *image) {
    enum { MOST_BYTES = 64 };
    const unsigned char *bytes;
    GElf_Addr address;
    int size = dwfl_module_build_id(image->module, &bytes, &address);
    if (size <= 0 || size > MOST_BYTES)
        return NULL;
    char *digits = text_of("%02x", bytes[0]);
    for (int i = 1; i < size; i++)
        text_append(&digits, "%02x", bytes[i]);
    return digits;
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
