// The kernel knows a module by its link's target, but the user knows it by the link.
#ifndef TARE_RECORD_HARVEST_MODULE_NAMES_H
#define TARE_RECORD_HARVEST_MODULE_NAMES_H

#include "model/model.h"

// Sets `name` for each module that a link leads to: a library's with a shorter version, or one
// with a process's name.
void name_modules(struct profile *profile);

#endif
