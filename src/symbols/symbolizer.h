// Says which function, source line and inlined calls an instruction of an ELF file belongs to.
// Its functions are those that a plan of the file would have.
#ifndef TARE_SYMBOLS_SYMBOLIZER_H
#define TARE_SYMBOLS_SYMBOLIZER_H

#include "elf/debug_info.h"

// Any of its texts may be NULL. They last until the symbolizer is next used.
struct site {
    const char *symbol;
    const char *aliases; // its other symbols, joined by \n
    uint64_t address;    // of the function
    struct source_line declared, here;
    const char *inlined; // outermost first, joined by \n
};

// A thorough one reads separate debug files, and joins cold parts to their functions. None
// uses the network, and DWARF is read only for the compilation units that are asked about.
struct symbolizer *symbolizer_open(int file, const char *path, bool thorough, struct error *error);
const char *symbolizer_build_id(const struct symbolizer *symbolizer);

// Notes on what the file lacks, joined by \n, to be freed; or NULL.
char *symbolizer_remarks(const struct symbolizer *symbolizer);

// `offset` is from the start of the file.
struct site symbolizer_find(struct symbolizer *symbolizer, uint32_t offset);

// Reads what a search will need for an address of the image.
void symbolizer_read_ahead(struct symbolizer *symbolizer, uint32_t address);

void symbolizer_close(struct symbolizer *symbolizer);

#endif
