// Symbols of C++, Rust, D and Ada, as their source would write them.
#ifndef TARE_NAMES_DEMANGLE_H
#define TARE_NAMES_DEMANGLE_H

#include <stdbool.h>

// Whether it begins as one of those languages' symbols does.
bool looks_mangled(const char *symbol);

// To be freed; NULL if it is no such symbol. Without `typed`, it has no parameters or return type.
char *demangle(const char *symbol, bool typed);

// Most of Ada's symbols look like C's, so this is for one that is known to be Ada's.
char *demangle_ada(const char *symbol);

#endif
