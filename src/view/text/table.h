// Aligned tables and wrapped prose that fit a terminal. All text is made printable on its way in.
// Uses only libc.
#ifndef TARE_VIEW_TEXT_TABLE_H
#define TARE_VIEW_TEXT_TABLE_H

#include "base/vec.h"
#include "view/escape.h"

#include <stdbool.h>
#include <stdio.h>

enum { NARROWEST_SCREEN = 20 };

struct screen {
    FILE *out;
    size_t width;
    bool colour, markdown;
    bool started; // something has been printed, so a heading needs a blank line above it
};

bool screen_is_terminal(FILE *out); // and not a dumb one

// As wide as the terminal or $COLUMNS, and in colour on a terminal unless $NO_COLOR is set.
struct screen screen_of(FILE *out);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAR, STYLE_BAD, STYLE_GOOD, STYLE_NOTE };

// A section's title, and an explanation that may be NULL.
void print_heading(struct screen *screen, const char *title, const char *explanation);

// A paragraph, wrapped after its label, which may be empty.
__attribute__((format(printf, 4, 5))) void print_prose(struct screen *screen, enum style style,
                                                       const char *label, const char *format, ...);

struct column {
    const char *title;
    bool left;         // text; numbers stand to the right
    bool shrinks;      // its cells are shortened where the table is too wide
    unsigned optional; // dropped before text gets too short, the highest first
};

struct cell {
    char *text;
    size_t width;
    size_t indent; // bytes at its start that are dim and never shortened
    enum style style;
    bool is_command;
};

// Cells fill it row by row. A column whose cells are all empty is left out.
struct table {
    const struct column *columns;
    size_t column_count;
    VEC(struct cell) cells;
};

#define TABLE_OF(column_array) ((struct table){column_array, COUNT_OF(column_array), {0}})

__attribute__((format(printf, 3, 4))) void table_cell(struct table *table, enum style style,
                                                      const char *format, ...);
void table_command(struct table *table, enum style style, const char *command);
void table_word(struct table *table, struct word word);
void table_blank(struct table *table);
void table_indented(struct table *table, enum style style, const char *indent, const char *text);

// Prints the table and frees it.
void table_print(struct table *table, struct screen *screen);

// How many of `count` rows a limit lets through, and a line that counts the others.
size_t rows_within(size_t count, size_t limit);
void print_rows_left(struct screen *screen, size_t count, size_t limit);

#endif
