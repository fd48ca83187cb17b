// Turns names and numbers into text. Names come from a profiled program, so none is trusted.
// Everything here uses only libc, and results that are `char *` are the caller's to free.
#ifndef TARE_VIEW_ESCAPE_H
#define TARE_VIEW_ESCAPE_H

#include <stddef.h>
#include <stdint.h>

// UTF-8 that is harmless on one line of a terminal: every other byte is written as \xNN.
char *text_printable(const char *raw);

// Valid UTF-8 for a format that has its own quoting: only invalid bytes are written as \xNN.
char *text_valid(const char *raw);

// The terminal columns that printable text takes.
size_t text_width(const char *text);

#define PATH_STEP " › "

// Printable text cut to a width. A call path loses its first steps, a qualified name its outer
// namespaces, a file its outer folders, and anything else its middle.
char *text_fitted(const char *text, size_t width);

// The same for text that loses its end.
char *text_cut(const char *text, size_t width);

// The same for a command line, which loses options before it loses the names of files.
char *command_fitted(const char *text, size_t width);

// A short text by value, for `printf("%s", count_text(n).text)`.
struct word {
    char text[64];
};

struct word count_text(uint64_t count);                                             // 1,234,567
struct word counted_text(uint64_t count, const char *singular, const char *plural); // 2 threads
struct word duration_text(double ns);                                               // 1.23 ms
struct word bytes_text(uint64_t bytes);                                             // 1.23 MB
struct word share_text(uint64_t part, uint64_t all);                                // 12.3%
struct word bar_text(uint64_t part, uint64_t all, unsigned width); // of up to 20 columns

// From 0 to 1, and 0 where `all` is.
double share_of(uint64_t part, uint64_t all);

#endif
