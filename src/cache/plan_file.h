// A plan in a file that processes can map.
//
// The module's patched pages come first, at the offsets that they have in its own file. Then come
// the plan and a trailer.
#ifndef TARE_CACHE_PLAN_FILE_H
#define TARE_CACHE_PLAN_FILE_H

#include "protocol/offers.h"

#include <stddef.h>

struct plan_trailer {
    uint64_t identity; // of the files that it was made from
    uint64_t plan_size;
    struct plan_mapping mapping;
    uint32_t reads_mappings;
    uint64_t checksum; // of the pages, the plan, and the fields above
};

// Whether a module's code or data mention the files of /proc that list mappings.
bool module_reads_mappings(int module);

// Writes the plan and completes the trailer. A plan that has been fixed up for some distance from
// its module gets patched pages too, if the module is worth it and is not -1.
bool plan_file_write(int file, const struct plan *plan, int module, struct plan_trailer *trailer);

// False unless the trailer agrees with the size of the file.
bool plan_file_read_trailer(int file, struct plan_trailer *trailer);

// `plan` is what was read from the file.
bool plan_file_is_intact(int file, const struct plan_trailer *trailer, const struct plan *plan);

bool read_at(int file, void *bytes, size_t size, uint64_t offset);

#endif
