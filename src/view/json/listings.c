#include "view/json/listings.h"

#include "profile/source/listing.h"

static json_t *listing_json(const struct analysis *analysis, const struct listing *listing,
                            const char *rows_key, const char *position_key) {
    json_t *object = json_object();
    json_set_text(object, "name", analysis_name(analysis, listing->function, true));
    json_set_text(object, "file", listing->file);
    json_set_number(object, "ns", listing->ns);
    json_set_text(object, "warning", listing->warning);
    json_object_set_new(object, rows_key, json_array());
    VEC_EACH (row, listing->rows) {
        json_t *entry = json_add_row(object, rows_key);
        json_set_number(entry, position_key, row->position);
        json_set_text(entry, "text", row->text);
        json_set_number(entry, "samples", row->samples);
        json_set_number(entry, "ns", row->ns);
        if (listing->file)
            json_set_number(entry, "inlined_ns", row->inlined_ns);
    }
    return object;
}

// Frees the listings.
static json_t *listings_json(const struct analysis *analysis, listings_t listings,
                             const char *rows_key, const char *position_key) {
    json_t *array = json_array();
    VEC_EACH (listing, listings)
        json_array_append_new(array, listing_json(analysis, listing, rows_key, position_key));
    listings_free(&listings);
    return array;
}

json_t *source_json(const struct report *report, const char *pattern) {
    size_t count;
    listings_t listings = source_listings(report->analysis, pattern, report->options.source_folders,
                                          report->options.limit, &count);
    return listings_json(report->analysis, listings, "lines", "line");
}

json_t *disassembly_json(const struct report *report, const char *pattern) {
    size_t count;
    listings_t listings =
        instruction_listings(report->analysis, pattern, report->options.limit, &count);
    return listings_json(report->analysis, listings, "instructions", "address");
}
