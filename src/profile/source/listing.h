// Source lines or instructions, each with the samples that fell on it.
#ifndef TARE_PROFILE_SOURCE_LISTING_H
#define TARE_PROFILE_SOURCE_LISTING_H

#include "profile/analysis.h"

struct listing_row {
    uint64_t position; // a line's number, or an instruction's address
    char *text;        // raw; NULL where it cannot be read
    char *file;        // of an instruction that starts a source line; or NULL
    uint32_t line;
    bool after_gap; // rows were left out before it
    uint64_t samples, ns;
    uint64_t inlined_samples,
        inlined_ns; // in code that a line had inlined, which has its own lines
};

// One source file's part, or one function's instructions.
struct listing {
    const char *file;  // NULL for instructions, and for samples that have no line
    uint32_t function; // the one with the most time in it
    uint64_t ns, inlined_ns;
    char *warning; // a sentence, or NULL
    VEC(struct listing_row) rows;
};

// The costliest first. Shares are of lines_whole_ns.
typedef VEC(struct listing) listings_t;

// Whether a line lies in a function that matches, be it an inlined one.
bool line_matches(const struct profile *profile, const struct line_sample *line,
                  const char *pattern);

// For what matches the pattern, at most `limit` of them unless that is 0. `count` gets how many
// there would be. `folders` is as for source_text_read.
listings_t source_listings(const struct analysis *analysis, const char *pattern,
                           struct patterns folders, size_t limit, size_t *count);
listings_t instruction_listings(const struct analysis *analysis, const char *pattern, size_t limit,
                                size_t *count);

// Puts its rows in the order of their positions.
void listing_sort(struct listing *listing);

// Sorts them, and frees those beyond the limit.
void listings_keep_costliest(listings_t *listings, size_t limit);
void listings_free(listings_t *listings);

#endif
