// What a module lacks for its functions to be found and placed in their source.
#ifndef TARE_CODE_REMARKS_H
#define TARE_CODE_REMARKS_H

#include "code/code.h"

// Sentences for the profile's notes, joined by \n, to be freed; or NULL. Chunks must be found.
char *code_remarks(const struct code *code);

#endif
