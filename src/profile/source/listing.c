#include "profile/source/listing.h"

#include "base/arithmetic.h"
#include "base/compare.h"
#include "names/names.h"
#include "profile/groups.h"
#include "profile/source/inlined_calls.h"
#include "profile/source/source_text.h"

#include <sys/param.h>

enum { CONTEXT_LINES = 3, LONGEST_FILLED_GAP = 8 };

bool line_matches(const struct profile *profile, const struct line_sample *line,
                  const char *pattern) {
    return function_matches(profile, line->function, pattern) ||
           (line->inlined && names_match(pattern, NULL, line->inlined));
}

static int costliest_first(const void *left, const void *right) {
    const struct listing *a = left, *b = right;
    return COMPARE_KEYS((b->ns + b->inlined_ns, a->function), (a->ns + a->inlined_ns, b->function));
}

static void listing_free(struct listing *listing) {
    VEC_EACH (row, listing->rows) {
        free(row->text);
        free(row->file);
    }
    VEC_FREE(listing->rows);
    free(listing->warning);
}

void listings_keep_costliest(listings_t *listings, size_t limit) {
    VEC_SORT(*listings, costliest_first);
    while (limit && listings->count > limit)
        listing_free(&listings->items[--listings->count]);
}

void listings_free(listings_t *listings) {
    VEC_EACH (listing, *listings)
        listing_free(listing);
    VEC_FREE(*listings);
}

static struct listing_row *row_at(struct listing *listing, struct map *rows, uint32_t line) {
    return ROW_AT(map_at(rows, (uintptr_t)listing->file, line), listing->rows,
                  (struct listing_row){.position = line});
}

// Only the sampled lines, those that had sampled code inlined, and the first of their functions.
static listings_t sampled_lines(const struct analysis *analysis, const char *pattern) {
    listings_t listings = {0};
    struct map files = {0}, rows = {0};
    lines_t lines = lines_of(analysis);
    VEC_EACH (line, lines) {
        if (!line_matches(analysis->profile, line, pattern))
            continue;
        const char *file = line->line ? line->file : NULL;
        struct listing *listing =
            ROW_AT(map_at(&files, (uintptr_t)file, 0), listings,
                   (struct listing){.file = file, .function = line->function});
        listing->ns += line->ns;
        if (!file)
            continue;
        struct listing_row *row = row_at(listing, &rows, line->line);
        row->samples += line->samples;
        row->ns += line->ns;
        const struct function *function = &analysis->profile->functions.items[line->function];
        if (function->file == file && function->line && !line->inlined)
            row_at(listing, &rows, function->line);
    }
    inlined_calls_t calls = inlined_calls_of(analysis, pattern);
    VEC_EACH (call, calls) {
        const char *file = analysis->profile->functions.items[call->function].file;
        struct listing *listing =
            ROW_AT(map_at(&files, (uintptr_t)file, 0), listings,
                   (struct listing){.file = file, .function = call->function});
        struct listing_row *row = row_at(listing, &rows, call->line);
        row->inlined_samples += call->samples;
        row->inlined_ns += call->ns;
        listing->inlined_ns += call->ns;
    }
    VEC_FREE(calls);
    VEC_FREE(lines);
    map_free(&files);
    map_free(&rows);
    return listings;
}

static int by_position(const void *left, const void *right) {
    const struct listing_row *a = left, *b = right;
    return descending(b->position, a->position);
}

void listing_sort(struct listing *listing) {
    VEC_SORT(listing->rows, by_position);
}

static void add_row(struct listing *listing, const struct source_text *text,
                    struct listing_row row) {
    const struct listing_row *last =
        listing->rows.count ? &listing->rows.items[listing->rows.count - 1] : NULL;
    row.after_gap = last && last->position + 1 != row.position;
    if (row.position <= text->lines.count)
        row.text = text_of("%s", text->lines.items[row.position - 1]);
    VEC_PUSH(listing->rows, row);
}

static void add_context(struct listing *listing, const struct source_text *text, uint64_t first,
                        uint64_t end) {
    for (uint64_t line = MAX(first, 1); line < end && line <= text->lines.count; line++)
        add_row(listing, text, (struct listing_row){.position = line});
}

static void add_text(struct listing *listing, const struct source_text *text) {
    struct listing sampled = *listing;
    listing->rows = (__typeof__(listing->rows)){0};
    listing_sort(&sampled);
    uint64_t next = 0; // the first line after the previous sampled one
    VEC_EACH (row, sampled.rows) {
        uint64_t first = excess(row->position, row->ns || row->inlined_ns ? CONTEXT_LINES : 0);
        if (next && first <= next + CONTEXT_LINES + LONGEST_FILLED_GAP)
            first = next;
        else if (next)
            add_context(listing, text, next, next + CONTEXT_LINES);
        add_context(listing, text, first, row->position);
        if (row->ns || row->inlined_ns || text->lines.count)
            add_row(listing, text, *row);
        next = row->position + 1;
    }
    add_context(listing, text, next, next + CONTEXT_LINES);
    if (!listing->warning && next - 1 > text->lines.count)
        listing->warning = text_of("%s is shorter than the file that was compiled.", listing->file);
    VEC_FREE(sampled.rows);
}

listings_t source_listings(const struct analysis *analysis, const char *pattern,
                           struct patterns folders, size_t limit, size_t *count) {
    const struct profile *profile = analysis->profile;
    listings_t listings = sampled_lines(analysis, pattern);
    *count = listings.count;
    listings_keep_costliest(&listings, limit);
    VEC_EACH (listing, listings) {
        if (!listing->file) {
            listing->warning = text_of("These samples have no source line; for those, compile with "
                                       "-g or install debug symbols, and record again.");
            continue;
        }
        struct source_text text = source_text_read(
            profile, profile->functions.items[listing->function].module, listing->file, folders);
        listing->warning = text.warning ? text_of("%s", text.warning) : NULL;
        add_text(listing, &text);
        source_text_free(&text);
    }
    return listings;
}
