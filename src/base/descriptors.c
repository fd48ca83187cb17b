#include "base/descriptors.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// By /proc, since close_range needs Linux 5.9.
void close_all_but(const int *kept, size_t count) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        bool stays = *entry->d_name == '.' || descriptor == dirfd(listing);
        for (size_t i = 0; i < count; i++)
            stays |= descriptor == kept[i];
        if (!stays)
            close(descriptor);
    }
    closedir(listing);
}
