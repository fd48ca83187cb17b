#include "view/text/table.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    GAP = 2,
    PIPE_WIDTH = 160,
    PROSE_WIDTH = 100,
    COMFORTABLE_TEXT = 30,
    SHORTEST_TEXT = 8,
};

bool screen_is_terminal(FILE *out) {
    const char *kind = getenv("TERM");
    return isatty(fileno(out)) && !(kind && !strcmp(kind, "dumb"));
}

struct screen screen_of(FILE *out) {
    const char *columns = getenv("COLUMNS"), *plain = getenv("NO_COLOR");
    struct winsize size;
    long width = columns ? strtol(columns, NULL, 10) : 0;
    if (width <= 0)
        width =
            ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : PIPE_WIDTH;
    return (struct screen){
        .out = out,
        .width = (size_t)MAX(width, NARROWEST_SCREEN),
        .colour = screen_is_terminal(out) && !(plain && *plain),
    };
}

static void put_markdown(FILE *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (strchr("\\`*_[]<>|~&@$", text[i]))
            fputc('\\', out);
        fputc(text[i], out);
    }
}

static void put(struct screen *screen, enum style style, const char *text, size_t length) {
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2",   [STYLE_BAR] = "36",
        [STYLE_BAD] = "31", [STYLE_GOOD] = "32", [STYLE_NOTE] = "33",
    };
    screen->started = true;
    if (screen->markdown)
        put_markdown(screen->out, text, length);
    else if (screen->colour && codes[style] && length)
        fprintf(screen->out, "\033[%sm%.*s\033[m", codes[style], (int)length, text);
    else
        fwrite(text, 1, length, screen->out);
}

static char *printable_of(const char *format, va_list arguments) {
    char *raw = text_of_list(format, arguments), *text = text_printable(raw);
    free(raw);
    return text;
}

// The bytes of as many whole words as fit. A longer word stands alone on its line.
static size_t line_length(char *text, size_t width) {
    size_t length = 0;
    for (size_t used = 0; text[length];) {
        size_t end = length + 1 + strcspn(text + length + 1, " ");
        char after = text[end];
        text[end] = '\0';
        used += text_width(text + length);
        text[end] = after;
        if (length && used > width)
            break;
        length = end;
    }
    return length;
}

void print_prose(struct screen *screen, enum style style, const char *label, const char *format,
                 ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = printable_of(format, arguments), *rest = text;
    va_end(arguments);
    size_t indent = text_width(label);
    size_t width = screen->markdown ? SIZE_MAX : MIN(screen->width, PROSE_WIDTH) - indent;
    put(screen, style == STYLE_PLAIN ? STYLE_DIM : style, label, strlen(label));
    do {
        size_t length = line_length(rest, width);
        fprintf(screen->out, "%*s", rest == text ? 0 : (int)indent, "");
        put(screen, style, rest, length);
        fputs(screen->markdown ? "\n\n" : "\n", screen->out);
        rest += length + strspn(rest + length, " ");
    } while (*rest);
    free(text);
}

void print_heading(struct screen *screen, const char *title, const char *explanation) {
    fputs(screen->markdown ? "### " : screen->started ? "\n" : "", screen->out);
    char *printable = text_printable(title);
    char *fitted = text_fitted(printable, screen->markdown ? SIZE_MAX : screen->width);
    put(screen, STYLE_BOLD, fitted, strlen(fitted));
    fputs(screen->markdown ? "\n\n" : "\n", screen->out);
    free(fitted);
    free(printable);
    if (explanation)
        print_prose(screen, STYLE_DIM, "", "%s", explanation);
}

void table_cell(struct table *table, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = printable_of(format, arguments);
    va_end(arguments);
    VEC_PUSH(table->cells, (struct cell){.text = text, .width = text_width(text), .style = style});
}

void table_command(struct table *table, enum style style, const char *command) {
    table_cell(table, style, "%s", command);
    table->cells.items[table->cells.count - 1].is_command = true;
}

void table_word(struct table *table, struct word word) {
    table_cell(table, STYLE_PLAIN, "%s", word.text);
}

void table_blank(struct table *table) {
    table_word(table, (struct word){0});
}

void table_indented(struct table *table, enum style style, const char *indent, const char *text) {
    table_cell(table, style, "%s%s", indent, text);
    table->cells.items[table->cells.count - 1].indent = strlen(indent);
}

// A table's columns as they will be printed; a width of 0 leaves one out.
struct layout {
    const struct column *columns;
    size_t count;
    size_t *widths;
    size_t comfortable; // optional columns go before text is cut shorter than this
};

static size_t layout_width(const struct layout *layout, size_t longest_text) {
    size_t width = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (layout->widths[i])
            width += (width ? GAP : 0) +
                     MIN(layout->widths[i], layout->columns[i].shrinks ? longest_text : SIZE_MAX);
    return width;
}

static bool drop_a_column(struct layout *layout) {
    size_t worst = 0;
    unsigned highest = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (layout->widths[i] && layout->columns[i].optional > highest)
            highest = layout->columns[worst = i].optional;
    if (highest)
        layout->widths[worst] = 0;
    return highest;
}

static void fit(struct layout *layout, size_t width) {
    while (layout_width(layout, layout->comfortable) > width && drop_a_column(layout))
        continue;
    size_t longest_text = MIN(width, layout_width(layout, SIZE_MAX));
    while (longest_text > SHORTEST_TEXT && layout_width(layout, longest_text) > width)
        longest_text--;
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].shrinks)
            layout->widths[i] = MIN(layout->widths[i], longest_text);
}

static size_t indent_width(const struct cell *cell) {
    return cell->indent ? cell->width - text_width(cell->text + cell->indent) : 0;
}

static struct layout measure(const struct table *table, const struct cell *titles) {
    struct layout layout = {table->columns, table->column_count,
                            zeroed(table->column_count, sizeof *layout.widths), COMFORTABLE_TEXT};
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];
        size_t column = i % layout.count, width = cell->width;
        layout.comfortable = MAX(layout.comfortable, COMFORTABLE_TEXT + indent_width(cell));
        if (width)
            layout.widths[column] = MAX(layout.widths[column], MAX(width, titles[column].width));
    }
    return layout;
}

// Returns the columns that it took.
static size_t put_cell(struct screen *screen, const struct cell *cell, size_t width) {
    size_t indent = indent_width(cell);
    char *fitted = (cell->is_command ? command_fitted : text_fitted)(
        cell->text + cell->indent, width > indent ? width - indent : 1);
    size_t taken = indent + text_width(fitted);
    put(screen, STYLE_DIM, cell->text, cell->indent);
    put(screen, cell->style, fitted, strlen(fitted));
    free(fitted);
    return taken;
}

static void print_row(struct screen *screen, const struct layout *layout, const struct cell *row) {
    size_t at = 0, start = 0;
    for (size_t i = 0; i < layout->count; i++) {
        size_t width = layout->widths[i];
        if (width && row[i].width) {
            size_t place = start + (layout->columns[i].left ? 0 : width - MIN(width, row[i].width));
            fprintf(screen->out, "%*s", place > at ? (int)(place - at) : 0, "");
            at = MAX(at, place) + put_cell(screen, &row[i], width);
        }
        start += width ? width + GAP : 0;
    }
    fputc('\n', screen->out);
}

// Without cells, prints the rule under the titles.
static void print_markdown_row(struct screen *screen, const struct layout *layout,
                               const struct cell *row) {
    for (size_t i = 0; i < layout->count; i++) {
        if (!layout->widths[i])
            continue;
        fputs("| ", screen->out);
        if (row)
            put_cell(screen, &row[i], SIZE_MAX);
        else
            fputs(layout->columns[i].left ? ":--" : "--:", screen->out);
        fputc(' ', screen->out);
    }
    fputs("|\n", screen->out);
}

static void table_free(struct table *table) {
    VEC_EACH (cell, table->cells)
        free(cell->text);
    VEC_FREE(table->cells);
}

void table_print(struct table *table, struct screen *screen) {
    if (!table->cells.count || !table->column_count)
        return;
    struct table titles = {0};
    for (size_t i = 0; i < table->column_count; i++)
        table_cell(&titles, STYLE_DIM, "%s", table->columns[i].title);
    struct layout layout = measure(table, titles.cells.items);
    if (screen->markdown) {
        print_markdown_row(screen, &layout, titles.cells.items);
        print_markdown_row(screen, &layout, NULL);
    } else {
        fit(&layout, screen->width);
        print_row(screen, &layout, titles.cells.items);
    }
    for (size_t i = 0; i + layout.count <= table->cells.count; i += layout.count)
        (screen->markdown ? print_markdown_row : print_row)(screen, &layout,
                                                            table->cells.items + i);
    if (screen->markdown)
        fputc('\n', screen->out);
    free(layout.widths);
    table_free(&titles);
    table_free(table);
}

size_t rows_within(size_t count, size_t limit) {
    return limit && limit < count ? limit : count;
}

void print_rows_left(struct screen *screen, size_t count, size_t limit) {
    size_t left = count - rows_within(count, limit);
    if (left)
        print_prose(screen, STYLE_DIM, "", "… and %s more; 'tare report --limit 0' lists all",
                    count_text(left).text);
}
