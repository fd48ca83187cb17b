// Finds the files that another process has loaded, whatever its root and its working folder.
#ifndef TARE_PROCESS_MAPPINGS_H
#define TARE_PROCESS_MAPPINGS_H

#include "base/vec.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end, offset, inode;
    uint64_t device;               // with the inode, tells files apart; stat may give other numbers
    uint64_t file_start, file_end; // its name in /proc/PID/map_files
    bool executable, writable;
    bool deleted; // by now its path names another file, or none
    char *path;   // empty for anonymous memory
};

typedef VEC(struct mapping) mappings_t;

mappings_t mappings_read(uint32_t pid);
void mappings_free(mappings_t *mappings);

// The mapping that holds an address, or NULL.
const struct mapping *mapping_at(const mappings_t *mappings, uint64_t address);

static inline bool map_same_file(const struct mapping *a, const struct mapping *b) {
    return a->inode && a->inode == b->inode && a->device == b->device;
}

// The very file that is mapped, or -1. Only root can open a library that has been deleted; for
// others this makes a new copy of what is in memory, which serves for names and unwinding.
int mapping_open(uint32_t pid, const struct mapping *mapping);

// Opens a path as the process would, relative to one of its descriptors or AT_FDCWD.
int open_as(uint32_t pid, int folder, const char *path);

struct module_file {
    int descriptor;
    const char *name;    // as the loader has it
    char path[PATH_MAX]; // with links followed
};

// Opens the very file that is mapped, never a copy. errno is ESTALE if that has been deleted or
// replaced and is out of reach. An empty name means the program. `mapping` may be NULL.
bool module_file_of(struct module_file *file, uint32_t pid, const char *name,
                    const struct mapping *mapping);

#endif
