// The one rule by which a pattern names a function, when recording and when reading.
#ifndef TARE_NAMES_MATCHING_H
#define TARE_NAMES_MATCHING_H

#include <stdbool.h>
#include <stddef.h>

// Whether a name or shell pattern matches the symbol or its name, with or without its arguments.
bool name_matches(const char *pattern, const char *symbol);

// The same for a function with other symbols too, joined by \n. Either text may be NULL.
bool names_match(const char *pattern, const char *symbol, const char *aliases);

struct globs {
    const char *const *items;
    size_t count;
};

// Whether names_match holds for any of them.
bool globs_match_names(struct globs globs, const char *symbol, const char *aliases);

// Whether the text is the pattern, or matches it as a shell pattern.
bool text_matches(const char *pattern, const char *text);

#endif
