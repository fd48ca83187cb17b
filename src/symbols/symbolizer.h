// Says which function, source line and inlined calls an instruction of an ELF file belongs to.
// Its functions are those that a plan of the file would have.
#ifndef TARE_SYMBOLS_SYMBOLIZER_H
#define TARE_SYMBOLS_SYMBOLIZER_H

#include "base/error.h"

#include <stdint.h>

struct source_line {
    const char *file;
    uint32_t line;
};

// Any of its texts may be NULL. They last until the symbolizer is next used.
struct site {
    const char *symbol;
    uint64_t address; // of the function
    struct source_line declared, here;
    const char *inlined; // outermost first, joined by \n
};

// A thorough one reads separate debug files, and joins cold parts to their functions.
struct symbolizer *symbolizer_open(int file, const char *path, bool thorough, struct error *error);
const char *symbolizer_build_id(const struct symbolizer *symbolizer);

// `offset` is from the start of the file.
struct site symbolizer_find(struct symbolizer *symbolizer, uint32_t offset);

void symbolizer_close(struct symbolizer *symbolizer);

#endif
