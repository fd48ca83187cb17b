// The one line that tells a user why something failed.
#ifndef TARE_BASE_ERROR_H
#define TARE_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char text[1024];
};

// Sets the text and returns false, for `return fail(error, ...)`.
__attribute__((format(printf, 2, 3))) bool fail(struct error *error, const char *format, ...);

#endif
