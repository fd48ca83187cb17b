// The layout is that of _func in Go's runtime package.
#include "symbols/go_table.h"

#include <string.h>

struct description {
    uint32_t start, name, arguments, defer_return;
    uint32_t stack_program, file_program, line_program;
    uint32_t program_count, unit;
};

// What lies beyond the table reads as zeros.
static void read_at(const struct go_table *table, uint64_t offset, void *value, size_t size) {
    if (offset <= table->size && size <= table->size - offset)
        memcpy(value, table->bytes + offset, size);
    else
        memset(value, 0, size);
}

#define READ(type, table, offset)                                                                  \
    ({                                                                                             \
        type value_;                                                                               \
        read_at(table, offset, &value_, sizeof value_);                                            \
        value_;                                                                                    \
    })

static const char *text_at(const struct go_table *table, uint64_t offset) {
    return offset < table->size && memchr(table->bytes + offset, 0, table->size - offset)
               ? (const char *)table->bytes + offset
               : NULL;
}

static uint32_t next_varint(const struct go_table *table, uint64_t *offset) {
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = READ(uint8_t, table, (*offset)++);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

// A program is pairs of steps: a signed one for the value, then how many bytes of code have it.
static uint32_t value_at(const struct go_table *table, uint64_t program, uint64_t distance) {
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; end <= distance;) {
        uint32_t step = next_varint(table, &program);
        if (!step && end)
            return UINT32_MAX;
        value += step & 1 ? ~(step >> 1) : step >> 1;
        end += next_varint(table, &program);
        if (program > table->size)
            return UINT32_MAX;
    }
    return value;
}

static struct go_index_entry entry_at(const struct go_table *table, const struct go_header *header,
                                      uint64_t index) {
    return READ(struct go_index_entry, table,
                header->functions + index * sizeof(struct go_index_entry));
}

// Where the function at this offset in the code is described, or 0.
static uint64_t find_description(const struct go_table *table, uint64_t offset) {
    struct go_header header = READ(struct go_header, table, 0);
    uint64_t low = 0, high = header.function_count;
    if (offset >= entry_at(table, &header, high).start) // the last entry only marks the end
        return 0;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(entry_at(table, &header, middle).start <= offset ? &low : &high) = middle;
    }
    return header.functions + entry_at(table, &header, low).description;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame) {
    enum { TOP_FRAME = 1, WRITES_STACK_POINTER = 2 };
    struct go_header header = READ(struct go_header, table, 0);
    uint64_t offset = address - table->text, place = find_description(table, offset);
    struct description function = READ(struct description, table, place);
    if (!place || !function.stack_program)
        return false;
    // The flags follow a byte for the kind of function, and from 1.20 on its first line too.
    uint8_t flags = READ(
        uint8_t, table, place + sizeof function + (header.magic == GO_1_20) * sizeof(uint32_t) + 1);
    *frame = (struct go_frame){
        table->text + function.start,
        value_at(table, header.programs + function.stack_program, offset - function.start),
        flags & TOP_FRAME, flags & WRITES_STACK_POINTER};
    return frame->size != UINT32_MAX;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct site *site) {
    struct go_header header = READ(struct go_header, table, 0);
    uint64_t offset = address - table->text, place = find_description(table, offset);
    if (!place)
        return false;
    struct description function = READ(struct description, table, place);
    uint32_t file =
                 value_at(table, header.programs + function.file_program, offset - function.start),
             line =
                 value_at(table, header.programs + function.line_program, offset - function.start);
    *site = (struct site){.symbol = text_at(table, header.names + function.name),
                          .address = table->text + function.start};
    if (function.line_program && file != UINT32_MAX && line != UINT32_MAX) {
        uint64_t slot = header.units + ((uint64_t)function.unit + file) * sizeof(uint32_t);
        site->here.file = text_at(table, header.files + READ(uint32_t, table, slot));
        site->here.line = line;
    }
    return site->symbol;
}
