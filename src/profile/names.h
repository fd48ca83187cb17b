// What functions are called. Names are still raw bytes (see view/text.h), and the caller frees
// them.
#ifndef TARE_PROFILE_NAMES_H
#define TARE_PROFILE_NAMES_H

#include "format/model.h"

// Its symbol, or module+0xOFFSET.
char *function_symbol(const struct profile *profile, uint32_t function);

// Without a compiler's suffix, such as .isra.0.
char *symbol_without_suffix(const char *symbol);

// A C++ or Rust symbol as the source would write it. Any other is returned as it is.
char *name_demangled(const char *symbol);

// The same without parameters, return type and template arguments.
char *name_brief(const char *symbol);

// Whether a name or shell pattern matches the symbol or its name, with or without its arguments.
bool name_matches(const char *pattern, const char *symbol);

// Whether the text is the pattern, or matches it as a shell pattern.
bool text_matches(const char *pattern, const char *text);

// The last part of a path, or "?" for NULL. Not to be freed.
const char *file_name(const char *path);
const char *module_name(const struct profile *profile, uint32_t module);

#endif
