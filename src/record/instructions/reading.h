// Reads a file's symbols and debug information on a thread of its own, while the program runs, so
// that the user does not wait for that at the end.
#ifndef TARE_RECORD_INSTRUCTIONS_READING_H
#define TARE_RECORD_INSTRUCTIONS_READING_H

#include "plan/atlas.h"

// Takes atlas_open's arguments, which must last.
struct reading *reading_begin(int file, const char *path, bool thorough);

// Frees the reading, and returns atlas_open's result. A forked copy of the process may call it too.
struct atlas *reading_finish(struct reading *reading, struct error *error);

#endif
