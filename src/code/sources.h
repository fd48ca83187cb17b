// Where functions are in the source, from DWARF.
#ifndef TARE_CODE_SOURCES_H
#define TARE_CODE_SOURCES_H

#include "code/code.h"
#include "elf/debug_info.h"

struct source {
    const char *file; // lives as long as the image
    uint32_t line;
    bool inlined;
    Dwarf_Die entry; // zeroed where there is none
};

// Fills in those of one unit. There is one for each chunk.
void add_unit_sources(const struct code *code, const struct unit *unit, struct source *sources);

#endif
