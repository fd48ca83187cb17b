// libdw splits .eh_frame into records; the pointers in them, and the tables of landing pads, are
// left to its users. The encodings are in the LSB's "Exception Frames".
#include "elf/unwind_tables.h"

#include "base/map.h"

#include <dwarf.h>
#include <string.h>

enum { SIGNAL_FRAME = 1 << 16 };

struct cursor {
    const struct image *image;
    uint32_t address;
    bool failed;
};

static uint64_t take(struct cursor *cursor, uint32_t size) {
    uint64_t value = 0;
    cursor->failed |= !image_read(cursor->image, cursor->address, &value, size);
    cursor->address += size;
    return value;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
    cursor->failed = true;
    return 0;
}

static uint64_t take_number(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & 0xf) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return take_leb128(cursor, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
        return take(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)take(cursor, 2);
    case DW_EH_PE_udata4:
        return take(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)take(cursor, 4);
    default:
        return take(cursor, 8);
    }
}

// A null pointer reads as 0.
static uint32_t take_address(struct cursor *cursor, uint8_t encoding) {
    uint64_t here = cursor->image->base + cursor->address, value = take_number(cursor, encoding);
    return value ? image_address(cursor->image,
                                 value + ((encoding & 0x70) == DW_EH_PE_pcrel ? here : 0))
                 : 0;
}

// How a CIE's entries write their two pointers, and whether they are signal frames, as one number.
static uint32_t read_encodings(const Dwarf_CIE *common, struct cursor cursor) {
    uint32_t start = DW_EH_PE_absptr, handlers = DW_EH_PE_omit;
    for (const char *letter = common->augmentation; *letter; letter++) {
        if (*letter == 'R')
            start = (uint32_t)take(&cursor, 1);
        else if (*letter == 'L')
            handlers = (uint32_t)take(&cursor, 1);
        else if (*letter == 'P')
            take_number(&cursor, (uint8_t)take(&cursor, 1));
    }
    return start | handlers << 8 | (strchr(common->augmentation, 'S') ? SIGNAL_FRAME : 0U);
}

static bool read_entry(struct cursor cursor, uint32_t encodings, struct unwind_entry *entry) {
    uint8_t start = (uint8_t)encodings, handlers = (uint8_t)(encodings >> 8);
    *entry = (struct unwind_entry){.span.address = take_address(&cursor, start),
                                   .ends_signals = encodings & SIGNAL_FRAME};
    entry->span.size = (uint32_t)take_number(&cursor, start);
    if (handlers != DW_EH_PE_omit && take_leb128(&cursor, false))
        entry->handlers = take_address(&cursor, handlers);
    return !cursor.failed && entry->span.address && entry->span.size;
}

unwind_entries_t read_unwind_entries(const struct image *image) {
    unwind_entries_t entries = {0};
    const struct section *section = image_section(image, ".eh_frame");
    if (!section || !section->span.size)
        return entries;
    const uint8_t *bytes = image_bytes(image, section->span.address, section->span.size);
    Elf_Data data = {.d_buf = (void *)bytes, .d_size = section->span.size};
    struct map encodings = {0};
    Dwarf_CFI_Entry record;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(image->header.e_ident, &data, true, at, &next, &record) == 0; at = next) {
        bool common = dwarf_cfi_cie_p(&record);
        const uint8_t *fields = common ? record.cie.augmentation_data : record.fde.start;
        struct cursor cursor = {
            image, fields ? section->span.address + (uint32_t)(fields - bytes) : NONE, false};
        struct unwind_entry entry;
        if (common)
            *map_at(&encodings, at, 0) = read_encodings(&record.cie, cursor);
        else if (read_entry(cursor, map_get(&encodings, record.fde.CIE_pointer, 0), &entry))
            VEC_PUSH(entries, entry);
    }
    map_free(&encodings);
    return entries;
}

// .eh_frame_hdr, in the one form that linkers write. Its addresses count from its own.
struct index_header {
    uint8_t version, tables_encoding, count_encoding, row_encoding;
    int32_t tables;
    uint32_t count;
};

struct index_row {
    int32_t function, entry;
};

static const struct section *read_index(const struct image *image, struct index_header *header) {
    const struct section *index = image_section(image, ".eh_frame_hdr");
    const struct section *tables = image_section(image, ".eh_frame");
    bool usable = index && tables && tables->span.size && index->span.size >= sizeof *header &&
                  image_read(image, index->span.address, header, sizeof *header) &&
                  header->version == 1 && header->count_encoding == DW_EH_PE_udata4 &&
                  header->tables_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
                  header->row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && header->count &&
                  header->count <= (index->span.size - sizeof *header) / sizeof(struct index_row);
    return usable ? index : NULL;
}

bool has_unwind_index(const struct image *image) {
    struct index_header header;
    return read_index(image, &header);
}

static bool read_entry_at(const struct image *image, uint32_t address, struct unwind_entry *entry) {
    struct plan_span tables = image_section(image, ".eh_frame")->span;
    const uint8_t *bytes = image_bytes(image, tables.address, tables.size);
    Elf_Data data = {.d_buf = (void *)bytes, .d_size = tables.size};
    const unsigned char *kind = image->header.e_ident;
    Dwarf_CFI_Entry own, common;
    Dwarf_Off next;
    if (dwarf_next_cfi(kind, &data, true, address - tables.address, &next, &own) != 0 ||
        dwarf_cfi_cie_p(&own) ||
        dwarf_next_cfi(kind, &data, true, own.fde.CIE_pointer, &next, &common) != 0 ||
        !dwarf_cfi_cie_p(&common))
        return false;
    const uint8_t *fields = common.cie.augmentation_data;
    uint32_t encodings = read_encodings(
        &common.cie,
        (struct cursor){image, fields ? tables.address + (uint32_t)(fields - bytes) : NONE, false});
    return read_entry(
        (struct cursor){image, tables.address + (uint32_t)(own.fde.start - bytes), false},
        encodings, entry);
}

bool find_unwind_entry(const struct image *image, uint32_t address, struct unwind_entry *entry) {
    struct index_header header;
    const struct section *index = read_index(image, &header);
    if (!index)
        return false;
    uint32_t start = index->span.address, rows = start + sizeof header, first = 0;
    struct index_row row = {0};
    for (uint32_t count = header.count; count > 1; count -= count / 2) {
        image_read(image, rows + (first + count / 2) * (uint32_t)sizeof row, &row, sizeof row);
        if (start + (uint32_t)row.function <= address)
            first += count / 2;
    }
    image_read(image, rows + first * (uint32_t)sizeof row, &row, sizeof row);
    return read_entry_at(image, start + (uint32_t)row.entry, entry) &&
           span_holds(entry->span, address);
}

bool read_landing_pads(const struct image *image, uint32_t table, uint32_t start,
                       addresses_t *pads) {
    struct cursor cursor = {image, table, false};
    uint8_t encoding = (uint8_t)take(&cursor, 1);
    if (encoding != DW_EH_PE_omit)
        start = take_address(&cursor, encoding);
    if (take(&cursor, 1) != DW_EH_PE_omit)
        take_leb128(&cursor, false); // where the types are
    encoding = (uint8_t)take(&cursor, 1);
    uint64_t end = take_leb128(&cursor, false);
    for (end += cursor.address; !cursor.failed && cursor.address < end;) {
        take_number(&cursor, encoding); // the calls' start
        take_number(&cursor, encoding); // and length
        uint64_t pad = take_number(&cursor, encoding);
        take_leb128(&cursor, false); // the action
        if (pad)
            VEC_PUSH(*pads, start + (uint32_t)pad);
    }
    return !cursor.failed;
}
