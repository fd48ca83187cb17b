// Go has no .eh_frame, but even a stripped program keeps the table that its tracebacks use.
// This finds it. The layout is that of pcHeader and functab in Go's runtime package.
#ifndef TARE_ELF_GO_HEADER_H
#define TARE_ELF_GO_HEADER_H

#include "elf/image.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct go_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, programs, functions; // offsets
};

// One for each function, and a last that only marks the end of the code.
struct go_index_entry {
    uint32_t start, description;
};

// Empty where the image has none, or one from before Go 1.18.
struct go_table {
    const uint8_t *bytes;
    uint64_t size;
    uint64_t text;      // the address that its functions count from
    uint32_t text_size; // how much code it describes
};

struct go_table go_table_of(const struct image *image);

#endif
