// Names, lines and frames from Go's own table.
#ifndef TARE_SYMBOLS_GO_TABLE_H
#define TARE_SYMBOLS_GO_TABLE_H

#include "elf/go_header.h"
#include "symbols/symbolizer.h"

bool go_table_find(const struct go_table *table, uint64_t address, struct site *site);

struct go_frame {
    uint64_t start; // of the function
    uint32_t size;  // from the stack pointer to the return address
    bool outermost, switches_stacks;
};

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

#endif
