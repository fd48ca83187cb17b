// Source text and instructions, with each row's share of the time.
#include "profile/labels.h"
#include "profile/source/listing.h"
#include "view/text/cells.h"

#include <inttypes.h>
#include <sys/param.h>

enum { FIGURE_COLUMNS_WIDTH = 36, POSITION_COLUMN = 3, NARROWEST_TEXT = 40 };

// Its end is what a line of code can best do without.
static void cell_code(struct report *report, struct table *table, const struct listing_row *row) {
    size_t room = MAX(report->screen.width, FIGURE_COLUMNS_WIDTH + NARROWEST_TEXT);
    char *printable = text_printable(row->text ? row->text : "");
    char *text = text_cut(printable, room - FIGURE_COLUMNS_WIDTH);
    table_cell(table, row->ns || row->inlined_ns ? STYLE_PLAIN : STYLE_DIM, "%s", text);
    free(text);
    free(printable);
}

static void add_row(struct report *report, struct table *table, const struct listing_row *row,
                    bool is_source, uint64_t whole_ns) {
    for (size_t i = 0; row->after_gap && i < table->column_count; i++)
        table_cell(table, STYLE_DIM, "%s", i == POSITION_COLUMN ? "…" : "");
    if (row->ns) {
        table_cell(table, STYLE_BOLD, "%s%s", samples_mark(report, (double)row->samples),
                   share_text(row->ns, whole_ns).text);
        table_word(table, duration_text((double)row->ns));
    } else {
        table_blank(table);
        table_blank(table);
    }
    if (row->inlined_ns)
        table_cell(table, STYLE_BOLD, "%s%s", samples_mark(report, (double)row->inlined_samples),
                   share_text(row->inlined_ns, whole_ns).text);
    else
        table_blank(table);
    table_cell(table, STYLE_DIM, is_source ? "%" PRIu64 : "%" PRIx64, row->position);
    cell_code(report, table, row);
    cell_label(table, STYLE_DIM, source_label(row->file, row->line));
}

static void print_listing(struct report *report, const struct listing *listing, bool is_source) {
    const struct profile *profile = report->analysis->profile;
    const struct column columns[] = {
        {.title = "share"},
        {"time", .optional = 2},
        {.title = "inlined"},
        {.title = is_source ? "line" : "address"},
        {is_source ? "source" : "instruction", .left = true},
        {"line", .left = true, .optional = 1},
    };
    uint64_t whole_ns = lines_whole_ns(report->analysis);
    char *name = function_label(report, listing->function);
    char *title =
        listing->file
            ? text_of("%s", listing->file)
            : text_of("%s in %s", name,
                      module_label(profile, profile->functions.items[listing->function].module));
    char *explanation =
        text_of("%s, or %s of all time on a CPU, without callees%s",
                duration_text((double)listing->ns).text, share_text(listing->ns, whole_ns).text,
                is_source ? "" : "; a sample often falls just after the slow instruction");
    if (listing->inlined_ns)
        text_append(&explanation, "; inlined is the share of the code that a line had inlined");
    print_heading(&report->screen, title, explanation);
    if (listing->warning)
        print_prose(&report->screen, STYLE_NOTE, "note: ", "%s", listing->warning);
    struct table table = TABLE_OF(columns);
    VEC_EACH (row, listing->rows)
        add_row(report, &table, row, is_source, whole_ns);
    table_print(&table, &report->screen);
    free(explanation);
    free(title);
    free(name);
}

static const char *why_none(const struct report *report, const char *pattern, bool is_source) {
    const struct profile *profile = report->analysis->profile;
    if (!profile->sample_rows.count && !(is_source && profile->lines.count))
        return profile->sample_sources & 1u << SOURCE_PROBES
                   ? "The probes' position has no addresses; record where perf events or ptrace "
                     "are allowed."
                   : "This profile has no samples by address; record it again with 'tare run'.";
    groups_t functions = functions_named(report->analysis, pattern);
    bool sampled = false;
    VEC_EACH (function, functions)
        sampled |= function->cost.samples > 0;
    VEC_FREE(functions);
    if (sampled && profile->sample_sources & 1u << SOURCE_PROBES)
        return "It may have been timed by the probes' position, which has no addresses; see the "
               "notes.";
    return sampled && is_source
               ? "Its samples have no source lines; compile with -g and record again, or try "
                 "--disassemble."
               : "No sample fell in that function's own code; --callees shows what it calls.";
}

static void print_listings(struct report *report, const char *pattern, bool is_source) {
    size_t count, limit = report->options.limit;
    listings_t listings = is_source
                              ? source_listings(report->analysis, pattern,
                                                report->options.source_folders, limit, &count)
                              : instruction_listings(report->analysis, pattern, limit, &count);
    VEC_EACH (listing, listings)
        print_listing(report, listing, is_source);
    if (!count)
        print_heading(&report->screen, is_source ? "No source to show" : "No instructions to show",
                      why_none(report, pattern, is_source));
    print_rows_left(&report->screen, count, limit);
    listings_free(&listings);
}

void print_source(struct report *report, const char *pattern) {
    print_listings(report, pattern, true);
}

void print_disassembly(struct report *report, const char *pattern) {
    print_listings(report, pattern, false);
}
