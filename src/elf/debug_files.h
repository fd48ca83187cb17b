// Finds a module's separate debug file. The first two are find_debuginfo callbacks for libdwfl.
#ifndef TARE_ELF_DEBUG_FILES_H
#define TARE_ELF_DEBUG_FILES_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

// Looks on this machine alone, debuginfod's cache included, since a program may be waiting.
int find_local_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                          const char *path, const char *link, GElf_Word checksum, char **found);
int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                       const char *path, const char *link, GElf_Word checksum, char **found);

// In hexadecimal, to be freed; or NULL.
char *build_id_of(Elf *elf);

// Whether the text, which may be NULL, could be one.
bool is_build_id(const char *text);

// The debug file that is installed or cached for a build id, to be freed; or NULL.
char *debug_file_for(const char *build_id);

#endif
