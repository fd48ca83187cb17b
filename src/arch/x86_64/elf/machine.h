// What ELF and DWARF say of the processor.
#ifndef TARE_ELF_MACHINE_H
#define TARE_ELF_MACHINE_H

#include "cfi/registers.h"

#include <gelf.h>
#include <stdbool.h>

#define MACHINE_NAME "x86-64"
#define LOADER_NAME "ld-linux-x86-64"

static inline bool machine_runs(const GElf_Ehdr *header) {
    return header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           (header->e_type == ET_EXEC || header->e_type == ET_DYN);
}

#endif
