// What functions are called. Names are still raw bytes (see view/escape.h), and the caller frees
// them.
#ifndef TARE_NAMES_NAMES_H
#define TARE_NAMES_NAMES_H

#include "model/model.h"
#include "names/matching.h"

// Its symbol, or module+0xOFFSET.
char *function_symbol(const struct profile *profile, uint32_t function);

// Without a compiler's suffix, such as .isra.0.
char *symbol_without_suffix(const char *symbol);
size_t length_without_suffix(const char *symbol);

// Takes the first symbol off a list joined by \n. NULL when there is no more.
char *next_alias(const char **aliases);

// Which part of a C++ coroutine a symbol is, such as "resume"; or NULL. Not to be freed.
const char *coroutine_part(const char *symbol);

// A mangled symbol as the source would write it. Any other is returned as it is.
char *name_demangled(const char *symbol);

// Each function's, in an array. Only its file or its module can show that a symbol is Ada's.
char **function_names(const struct profile *profile);

// A name without parameters, return type and template arguments.
char *name_brief(const char *symbol);

// The last part of a path, or "?" for NULL. Not to be freed.
const char *file_name(const char *path);
const char *module_name(const struct profile *profile, uint32_t module);

#endif
