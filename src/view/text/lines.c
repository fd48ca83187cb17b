// The source lines that instruction samples found hot.
#include "names/names.h"
#include "view/text/cells.h"

static char *inlining_label(const struct report *report, const struct line_sample *line) {
    char *label = function_label(report, line->function);
    const char *rest = line->inlined;
    for (char *symbol; (symbol = next_alias(&rest)); free(symbol)) {
        char *name = name_brief(symbol);
        text_append(&label, PATH_STEP "%s", name);
        free(name);
    }
    return label;
}

// They would only repeat the table of functions.
static void drop_unknown_lines(lines_t *lines) {
    size_t kept = 0;
    VEC_EACH (line, *lines)
        if (line->file)
            lines->items[kept++] = *line;
    lines->count = kept;
}

void print_lines(struct report *report) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 2},
        {.title = "time"},
        {"samples", .optional = 1},
        {"line", .left = true, .shrinks = true},
        {"function › inlined in it", .left = true, .shrinks = true},
    };
    lines_t lines = lines_of(report->analysis);
    uint64_t all = lines_whole_ns(report->analysis);
    if (!report->analysis->profile->lines.count)
        drop_unknown_lines(&lines);
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows_within(lines.count, report->options.limit); i++) {
        const struct line_sample *line = &lines.items[i];
        cells_share(&table, samples_mark(report, (double)line->samples), line->ns, all);
        table_word(&table, duration_text((double)line->ns));
        table_word(&table, count_text(line->samples));
        cell_label(&table, STYLE_PLAIN, source_label(line->file, line->line));
        cell_label(&table, STYLE_PLAIN, inlining_label(report, line));
    }
    if (lines.count)
        print_heading(&report->screen, "Hot lines", NULL);
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, lines.count, report->options.limit);
    VEC_FREE(lines);
}
