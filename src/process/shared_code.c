#include "process/shared_code.h"

#include "base/plan_name.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is_plan_file(const char *path) {
    size_t length = strlen(path), suffix = strlen(PLAN_FILE_SUFFIX);
    return length > suffix && strcmp(path + length - suffix, PLAN_FILE_SUFFIX) == 0;
}

// The next mapping tells which it is. Anonymous memory follows a block, and more of the module
// follows its code.
void unmask_shared_code(mappings_t *mappings) {
    for (size_t i = mappings->count; i-- > 1;) {
        struct mapping *mapping = &mappings->items[i - 1], shown = mappings->items[i];
        if (!is_plan_file(mapping->path))
            continue;
        shown.start = mapping->start;
        shown.end = mapping->end;
        shown.offset = shown.inode ? mapping->offset : 0;
        shown.executable = mapping->executable;
        shown.path = text_of("%s", shown.inode ? shown.path : "");
        free(mapping->path);
        *mapping = shown;
    }
}

// The kernel's admin-guide/mm/pagemap describes the entries.
bool pages_are_unchanged(uint32_t pid, uint64_t start, uint64_t size) {
    enum { OF_FILE = 61, SWAPPED = 62, PRESENT = 63 };
    uint64_t page = (uint64_t)getpagesize(), count = size / page;
    uint64_t *entries = zeroed(count, sizeof *entries);
    char *path = text_of("/proc/%u/pagemap", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool unchanged = file >= 0 && pread(file, entries, count * sizeof *entries,
                                        (off_t)(start / page * sizeof *entries)) ==
                                      (ssize_t)(count * sizeof *entries);
    for (uint64_t i = 0; unchanged && i < count; i++)
        unchanged =
            entries[i] >> OF_FILE & 1 || !((entries[i] >> PRESENT | entries[i] >> SWAPPED) & 1);
    if (file >= 0)
        close(file);
    free(path);
    free(entries);
    return unchanged;
}
