#include "process/mapping_query.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// The argument of PROCMAP_QUERY, which older headers lack.
struct query {
    uint64_t size, flags, address;
    uint64_t start, end, permissions, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define QUERY _IOWR('f', 17, struct query)
enum { ONLY_EXECUTABLE = 0x4, OR_NEXT = 0x10 };

int mapping_query_open(uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool mapping_query(int list, uint64_t address, struct mapping *mapping) {
    struct query query = {.size = sizeof query, .address = address};
    if (ioctl(list, QUERY, &query) != 0)
        return false;
    *mapping = (struct mapping){.device = makedev(query.major, query.minor), .inode = query.inode};
    return true;
}

uint64_t mapping_query_code_hash(uint32_t pid) {
    int list = mapping_query_open(pid);
    if (list < 0)
        return 0;
    uint64_t hash = 0;
    struct query query = {.size = sizeof query, .flags = ONLY_EXECUTABLE | OR_NEXT};
    for (; ioctl(list, QUERY, &query) == 0; query.address = query.end)
        hash = hash_bytes(hash, &query, sizeof query);
    bool is_whole = errno == ENOENT;
    close(list);
    return is_whole ? hash : 0;
}
