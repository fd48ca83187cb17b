// A module's DWARF, a compilation unit at a time, whether or not it is split off.
#ifndef TARE_ELF_DEBUG_INFO_H
#define TARE_ELF_DEBUG_INFO_H

#include "elf/image.h"

struct source_line {
    const char *file; // lives as long as the image
    uint32_t line;
};

struct unit {
    Dwarf_Die *outline; // it has the ranges and the lines
    Dwarf_Addr bias;    // added to its addresses, gives the file's
    Dwfl_Module *module;
};

// Starts from a zeroed unit. False after the last.
bool next_unit(const struct image *image, struct unit *unit);

// Where its functions are described: the outline, or its other half if it was split off. False if
// that is missing.
bool unit_contents(const struct unit *unit, Dwarf_Die *contents);

struct span_cursor {
    ptrdiff_t position;
    Dwarf_Addr base;
};

// The code that a unit covers. Starts from a zeroed cursor, and is false after the last span.
bool next_unit_span(const struct image *image, const struct unit *unit, struct span_cursor *cursor,
                    struct plan_span *span);

struct source_line unit_line_at(const struct image *image, const struct unit *unit,
                                uint32_t address);
struct source_line declared_at(Dwarf_Die *function);

// A note that says why debug information which the file has or names is of no use; or NULL.
char *debug_info_remark(const struct image *image);
bool debug_info_is_lacking(const struct image *image); // so that there is such a remark

#endif
