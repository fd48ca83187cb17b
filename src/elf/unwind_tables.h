// What the exception tables say of where functions and their landing pads lie.
#ifndef TARE_ELF_UNWIND_TABLES_H
#define TARE_ELF_UNWIND_TABLES_H

#include "elf/image.h"

struct unwind_entry {
    struct plan_span span;
    uint32_t handlers; // its table of landing pads, or 0
    bool ends_signals; // handlers return to its second byte
};

typedef VEC(struct unwind_entry) unwind_entries_t;
typedef VEC(uint32_t) addresses_t;

unwind_entries_t read_unwind_entries(const struct image *image);

// The linker's index finds one entry without reading them all. Not every file has one.
bool has_unwind_index(const struct image *image);
bool find_unwind_entry(const struct image *image, uint32_t address, struct unwind_entry *entry);

// Adds the landing pads of the function at `start`. False if the table cannot be read.
bool read_landing_pads(const struct image *image, uint32_t table, uint32_t start,
                       addresses_t *pads);

#endif
