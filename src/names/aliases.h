// A linker or compiler may fold functions with the same code into one. Of the symbols at an
// address, these tell which stand for such functions.
#ifndef TARE_NAMES_ALIASES_H
#define TARE_NAMES_ALIASES_H

#include <stdbool.h>
#include <stdint.h>

// Libraries give a function more names on purpose: weak ones, and those reserved for their own use.
// `info` is the symbol's type and binding, as ELF has them.
bool is_own_name(const char *symbol, uint8_t info);

// Whether both stand for one function of the source.
bool is_variant_of(const char *symbol, const char *other);

#endif
