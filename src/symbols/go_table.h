// Go has no .eh_frame, but even a stripped program keeps the table that its tracebacks use.
#ifndef TARE_SYMBOLS_GO_TABLE_H
#define TARE_SYMBOLS_GO_TABLE_H

#include "elf/image.h"
#include "symbols/symbolizer.h"

// Empty where the image has none, or one from before Go 1.18.
struct go_table {
    const uint8_t *bytes;
    uint64_t size;
    uint64_t text; // the address that its functions count from
};

struct go_table go_table_of(const struct image *image);
bool go_table_find(const struct go_table *table, uint64_t address, struct site *site);

struct go_frame {
    uint64_t start; // of the function
    uint32_t size;  // from the stack pointer to the return address
    bool outermost, switches_stacks;
};

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

#endif
