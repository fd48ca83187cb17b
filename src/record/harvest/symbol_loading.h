// Reads a file's symbols and debug information on a thread of its own, while the program runs, so
// that the user does not wait for that at the end.
#ifndef TARE_RECORD_HARVEST_SYMBOL_LOADING_H
#define TARE_RECORD_HARVEST_SYMBOL_LOADING_H

#include "symbols/symbolizer.h"
#include "unwind/code_files.h"

// `thorough` is as for symbolizer_open. `may_fetch` lets it ask a debuginfod server.
struct symbol_loading *symbols_begin(const struct code_file *file, bool thorough, bool may_fetch);

typedef VEC(uint32_t) image_addresses_t;

// Goes on to read the compilation units of these addresses, and empties the list. While it is busy
// with earlier work, it does neither.
void symbols_read_ahead(struct symbol_loading *loading, image_addresses_t *addresses);

// Frees the loading, and returns symbolizer_open's result. A forked copy of the process may call it
// too.
struct symbolizer *symbols_finish(struct symbol_loading *loading, struct error *error);

#endif
