// Finds and reads the source files that a profile names.
#ifndef TARE_PROFILE_SOURCE_SOURCE_TEXT_H
#define TARE_PROFILE_SOURCE_SOURCE_TEXT_H

#include "profile/filter.h"

struct source_text {
    VEC(char *) lines; // raw, with tabs expanded; none where the file cannot be read
    char *warning;     // a sentence: it is missing, or newer than the program; or NULL
};

// Each of `folders` is OLD=NEW, which replaces the start of a path, or a folder in which the path
// is sought with ever fewer of its own folders.
struct source_text source_text_read(const struct profile *profile, uint32_t module,
                                    const char *file, struct patterns folders);

void source_text_free(struct source_text *text);

#endif
