// Finds the files that another process has loaded, whatever its root and its working folder.
#ifndef TARE_PROCESS_MAPPINGS_H
#define TARE_PROCESS_MAPPINGS_H

#include "base/vec.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end, offset, inode;
    bool executable;
    char *path; // empty for anonymous memory
};

typedef VEC(struct mapping) mappings_t;

mappings_t mappings_read(uint32_t pid);
void mappings_free(mappings_t *mappings);

// The mapping that holds an address, or NULL.
const struct mapping *mapping_at(const mappings_t *mappings, uint64_t address);

// The very file that is mapped, or -1. Only root can open one that has been deleted.
int mapping_open(uint32_t pid, const struct mapping *mapping);

// Opens a path as the process would, relative to one of its descriptors or AT_FDCWD.
int open_as(uint32_t pid, int folder, const char *path);

struct module_file {
    int descriptor;
    const char *name;    // as the loader has it
    char path[PATH_MAX]; // with links followed
};

// An empty name means the program. `address` lies in the module.
bool module_file_open(struct module_file *file, uint32_t pid, const char *name, uint64_t address);

#endif
