// Reads a file's symbols and debug information on a thread of its own, while the program runs, so
// that the user does not wait for that at the end.
#ifndef TARE_RECORD_SAMPLE_READING_H
#define TARE_RECORD_SAMPLE_READING_H

#include "symbols/symbolizer.h"

// Takes symbolizer_open's arguments, which must last.
struct reading *reading_begin(int file, const char *path, bool thorough);

// Frees the reading, and returns symbolizer_open's result. A forked copy of the process may call it
// too.
struct symbolizer *reading_finish(struct reading *reading, struct error *error);

#endif
