#include "elf/go_header.h"

#include <string.h>

// In a position-independent program the loader fills the word in, and lld leaves it 0 till then.
static uint64_t relocated(const struct image *image, uint32_t address) {
    VEC_EACH (section, image->sections) {
        if (section->header.sh_type != SHT_RELA || !section->span.size)
            continue;
        Elf_Data *data = elf_getdata(section->handle, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == image->base + address && !GELF_R_SYM(relocation.r_info))
                return (uint64_t)relocation.r_addend;
    }
    return 0;
}

static bool is_plausible(const struct go_header *header, uint64_t size) {
    return (header->magic == GO_1_18 || header->magic == GO_1_20) && !header->padding[0] &&
           !header->padding[1] && header->pointer_size == sizeof(uint64_t) &&
           header->names >= sizeof *header && header->names <= header->functions &&
           header->functions < size && header->function_count &&
           header->function_count < (size - header->functions) / sizeof(struct go_index_entry);
}

static struct go_table table_at(const struct image *image, const struct section *section,
                                uint32_t offset) {
    uint32_t address = section->span.address + offset, size = section->span.size - offset;
    const uint8_t *bytes = image_bytes(image, address, size);
    struct go_header header;
    struct go_index_entry last;
    if (!bytes || size < sizeof header)
        return (struct go_table){0};
    memcpy(&header, bytes, sizeof header);
    if (!is_plausible(&header, size))
        return (struct go_table){0};
    memcpy(&last, bytes + header.functions + header.function_count * sizeof last, sizeof last);
    uint64_t text =
        header.text ? header.text : relocated(image, address + offsetof(struct go_header, text));
    const struct section *code = image_section(image, ".text");
    if (!text && code)
        text = code->header.sh_addr;
    return image_is_code(image, image_address(image, text))
               ? (struct go_table){bytes, size, text, last.start}
               : (struct go_table){0};
}

struct go_table go_table_of(const struct image *image) {
    const struct section *own = image_section(image, ".gopclntab");
    if (own || (own = image_section(image, ".data.rel.ro.gopclntab")))
        return table_at(image, own, 0);
    // The C linker, which cgo uses, merges that last section with others.
    const struct section *merged = is_go(image->elf) ? image_section(image, ".data.rel.ro") : NULL;
    struct go_table table = {0};
    for (uint32_t at = 0; merged && !table.bytes && at < merged->span.size; at += sizeof(uint64_t))
        table = table_at(image, merged, at);
    return table;
}
