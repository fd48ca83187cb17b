// The files that processes run code from. Each is opened once, whichever processes map it.
#ifndef TARE_UNWIND_CODE_FILES_H
#define TARE_UNWIND_CODE_FILES_H

#include "base/map.h"
#include "elf/unwind_tables.h"
#include "process/mappings.h"
#include "symbols/go_table.h"

#include <sys/stat.h>

struct code_file {
    uint32_t number; // its place among the files
    char *path;      // a word in brackets for code that has no file
    int descriptor;  // or -1
    struct stat status;
    uint64_t first_page; // a hash
    bool unreadable;
    bool is_elf; // the rest is then filled in
    struct image image;
    struct go_table go;
    unwind_entries_t functions; // by address; empty if the file has an index of its own
    VEC(struct unwind_rule *) rules;
    struct map rule_at;
};

// Zeroed, it has no files.
struct code_files {
    VEC(struct code_file *) all;
    struct map number_of;
};

// `tid` is any thread of the process that has the mapping.
struct code_file *code_file_mapped(struct code_files *files, uint32_t tid,
                                   const struct mapping *mapping);

// A file that is only a name. Those with different `owner`s are different files.
struct code_file *code_file_named(struct code_files *files, const char *name, uint64_t owner);

// Whether it still holds what it did when it was opened.
bool code_file_is_intact(const struct code_file *file);

// The start of the function that holds an address of the image, by the unwind tables; or NONE.
uint32_t code_file_function(const struct code_file *file, uint32_t address);

#endif
