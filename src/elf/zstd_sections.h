// Linkers can compress debug sections with zstd, which elfutils reads only from 0.189 on.
#ifndef TARE_ELF_ZSTD_SECTIONS_H
#define TARE_ELF_ZSTD_SECTIONS_H

#include <gelf.h>

// A descriptor of a copy with those sections unpacked. -1 if there are none, or one is damaged.
int copy_without_zstd(Elf *elf);

// Takes the file, which may be -1. The result is one that this libdw can read.
int without_zstd(int file);

#endif
