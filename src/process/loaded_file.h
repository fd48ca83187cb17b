// Rebuilds an ELF file from a process's memory, for when the file itself is gone.
#ifndef TARE_PROCESS_LOADED_FILE_H
#define TARE_PROCESS_LOADED_FILE_H

#include "process/mappings.h"

// A descriptor, or -1. The copy has the code, the unwind tables, the exported symbols and the build
// id, each at its offset in the file. It has no section headers.
int copy_loaded_file(uint32_t pid, const struct mapping *mapping);

#endif
