// A function's instructions, from its file and so without any probe.
#include "elf/debug_info.h"
#include "elf/unwind_tables.h"
#include "names/names.h"
#include "profile/groups.h"
#include "profile/source/instruction_text.h"
#include "profile/source/listing.h"
#include "profile/source/recorded_image.h"

enum { BYTES_WITHOUT_BOUNDS = 32 };

struct disassembler {
    struct image image;
    unwind_entries_t entries;
    struct unit unit; // of the span at hand
    struct source_line last_line;
};

static bool row_matches(const struct profile *profile, const struct sample_row *row,
                        const char *pattern) {
    const struct location *at = &profile->locations.items[row->location];
    return line_matches(
        profile, &(struct line_sample){.function = at->function, .inlined = at->inlined}, pattern);
}

// All the sampled addresses of each function that matches, or has a match inlined in it.
static listings_t sampled_addresses(const struct analysis *analysis, const char *pattern) {
    const struct profile *profile = analysis->profile;
    listings_t listings = {0};
    struct map functions = {0}, rows = {0}, tried = {0};
    VEC_EACH (row, profile->sample_rows) {
        const struct location *at = &profile->locations.items[row->location];
        uint32_t *seen = map_at(&tried, at->function, (uintptr_t)at->inlined);
        if (*seen != NONE || !sample_row_is_shown(analysis, row))
            continue;
        *seen = 0;
        if (row_matches(profile, row, pattern))
            ROW_AT(map_at(&functions, at->function, 0), listings,
                   (struct listing){.function = at->function});
    }
    VEC_EACH (row, profile->sample_rows) {
        const struct location *at = &profile->locations.items[row->location];
        uint32_t index = map_get(&functions, at->function, 0);
        if (index >= listings.count || !sample_row_is_shown(analysis, row))
            continue;
        struct listing *listing = &listings.items[index];
        struct listing_row *sum = ROW_AT(map_at(&rows, at->function, at->address), listing->rows,
                                         (struct listing_row){.position = at->address});
        sum->samples += row->samples;
        sum->ns += row->cpu_ns;
        listing->ns += row->cpu_ns;
    }
    map_free(&functions);
    map_free(&rows);
    map_free(&tried);
    return listings;
}

// The symbol or the unwind entry around an address. A cold part has its own.
static struct plan_span span_around(const struct disassembler *disassembler, uint32_t address) {
    const struct image *image = &disassembler->image;
    GElf_Off offset;
    GElf_Sym symbol;
    if (dwfl_module_addrinfo(image->module, image->base + address, &offset, &symbol, NULL, NULL,
                             NULL) &&
        offset < symbol.st_size && offset <= address && symbol.st_size <= image->size)
        return (struct plan_span){address - (uint32_t)offset, (uint32_t)symbol.st_size};
    VEC_EACH (entry, disassembler->entries)
        if (span_holds(entry->span, address))
            return entry->span;
    return (struct plan_span){address, BYTES_WITHOUT_BOUNDS};
}

static void name_target(const struct image *image, char **text, uint64_t target) {
    GElf_Off offset;
    GElf_Sym symbol;
    const char *found =
        dwfl_module_addrinfo(image->module, target, &offset, &symbol, NULL, NULL, NULL);
    if (!found || offset)
        return;
    char *name = name_brief(found);
    text_append(text, " <%s>", name);
    free(name);
}

static void add_source_line(struct disassembler *disassembler, struct listing_row *row,
                            uint32_t address) {
    struct source_line last = disassembler->last_line;
    struct source_line here = unit_line_at(&disassembler->image, &disassembler->unit, address);
    if (here.file && (here.line != last.line || here.file != last.file)) {
        row->file = text_of("%s", here.file);
        row->line = here.line;
    }
    disassembler->last_line = here;
}

static void add_span(struct disassembler *disassembler, struct listing *listing,
                     struct plan_span span) {
    const struct image *image = &disassembler->image;
    const uint8_t *bytes = image_bytes(image, span.address, span.size);
    bool has_lines = find_unit(image, span.address, &disassembler->unit);
    for (uint32_t at = 0; bytes && at < span.size;) {
        struct listing_row row = {.position = image->base + span.address + at,
                                  .after_gap = !at && listing->rows.count};
        struct instruction_text decoded =
            instruction_text(bytes + at, span.size - at, row.position);
        row.text = text_of("%s", decoded.text);
        if (decoded.target)
            name_target(image, &row.text, decoded.target);
        if (has_lines)
            add_source_line(disassembler, &row, span.address + at);
        VEC_PUSH(listing->rows, row);
        at += decoded.length;
    }
}

static void add_instructions(struct disassembler *disassembler, struct listing *listing) {
    struct listing sampled = *listing;
    struct plan_span span = {0};
    size_t next = 0;
    listing->rows = (__typeof__(listing->rows)){0};
    VEC_EACH (sample, sampled.rows) {
        uint32_t address = image_address(&disassembler->image, sample->position);
        if (!sample->position || address == NONE || !image_is_code(&disassembler->image, address)) {
            if (!listing->warning)
                listing->warning = text_of("Some samples lie outside this build's code, and are "
                                           "not shown.");
            continue;
        }
        if (!span_holds(span, address)) {
            next = listing->rows.count;
            add_span(disassembler, listing, span = span_around(disassembler, address));
        }
        while (next + 1 < listing->rows.count &&
               listing->rows.items[next + 1].position <= sample->position)
            next++;
        if (next < listing->rows.count) {
            listing->rows.items[next].samples += sample->samples;
            listing->rows.items[next].ns += sample->ns;
        }
    }
    VEC_FREE(sampled.rows);
}

static void disassemble(const struct profile *profile, struct listing *listing) {
    struct disassembler disassembler = {0};
    struct error error;
    listing_sort(listing);
    if (recorded_image_open(&disassembler.image, profile,
                            profile->functions.items[listing->function].module, &error)) {
        disassembler.entries = read_unwind_entries(&disassembler.image);
        add_instructions(&disassembler, listing);
    } else {
        listing->warning = text_of("Only addresses can be shown: %s.", error.text);
    }
    VEC_FREE(disassembler.entries);
    image_close(&disassembler.image);
}

listings_t instruction_listings(const struct analysis *analysis, const char *pattern, size_t limit,
                                size_t *count) {
    listings_t listings = sampled_addresses(analysis, pattern);
    *count = listings.count;
    listings_keep_costliest(&listings, limit);
    VEC_EACH (listing, listings)
        disassemble(analysis->profile, listing);
    return listings;
}
