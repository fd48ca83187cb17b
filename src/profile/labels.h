// Names as people read them. JSON and the exports keep those of names/names.h.
#ifndef TARE_PROFILE_LABELS_H
#define TARE_PROFILE_LABELS_H

#include "model/model.h"

// The name by which the program or its user asked for the module, rather than its link's target.
const char *module_label(const struct profile *profile, uint32_t module);

// As in libz.so.1+0x4f0, and to be freed. NULL for a function with a symbol.
char *unnamed_label(const struct profile *profile, uint32_t function);

// Whether the row has no symbol, or stands for all the unknown code of a section or a file.
bool function_is_unnamed(const struct profile *profile, uint32_t function);

#endif
