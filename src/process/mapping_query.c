#include "process/mapping_query.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

// The argument of PROCMAP_QUERY, which older headers lack.
struct query {
    uint64_t size, flags, address;
    uint64_t start, end, permissions, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};

int mapping_query_open(uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool mapping_query(int list, uint64_t address, struct mapping *mapping) {
    struct query query = {.size = sizeof query, .address = address};
    if (ioctl(list, _IOWR('f', 17, struct query), &query) != 0)
        return false;
    *mapping = (struct mapping){.device = makedev(query.major, query.minor), .inode = query.inode};
    return true;
}
