// Finds the split halves of units where libdw does not: in a .dwp package, in an object file, or
// compressed by zstd.
#ifndef TARE_ELF_SPLIT_UNITS_H
#define TARE_ELF_SPLIT_UNITS_H

#include <elfutils/libdwfl.h>

// The path that a skeleton unit gives for its other half, to be freed; or NULL if it is not one.
char *split_file_of(Dwarf_Die *skeleton);

// The result lasts until split_units_close.
bool split_unit_find(Dwfl_Module *module, Dwarf_Die *skeleton, Dwarf_Die *contents);

// The module may be NULL.
void split_units_close(Dwfl_Module *module);

#endif
