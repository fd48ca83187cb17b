// Sections as plain bytes: taken from one ELF file, and put together as another.
#ifndef TARE_ELF_PARTS_H
#define TARE_ELF_PARTS_H

#include "base/file.h"

#include <gelf.h>

struct part {
    const char *name;
    const uint8_t *bytes;
    size_t size;
};

// Unpacked, and empty where there is none.
struct part part_of(Elf *elf, const char *name);

// Returns an ELF file in memory, or -1.
int file_of_parts(const struct part *parts, size_t count);

void bytes_put_number(bytes_t *to, uint64_t number, size_t size); // lowest byte first
void bytes_put_text(bytes_t *to, const char *text);               // with its zero

#endif
