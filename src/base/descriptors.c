#include "base/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void close_unless_kept(int descriptor, const int *kept, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (descriptor == kept[i])
            return;
    close(descriptor);
}

// By /proc, since close_range needs Linux 5.9.
void close_all_but(const int *kept, size_t count) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing) {
        for (long descriptor = errno == EMFILE ? sysconf(_SC_OPEN_MAX) : 0; descriptor-- > 0;)
            close_unless_kept((int)descriptor, kept, count);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && descriptor != dirfd(listing))
            close_unless_kept(descriptor, kept, count);
    }
    closedir(listing);
}

// It opens none, which another thread might need. The highest numbers are the last to be used.
bool descriptors_are_short(void) {
    enum { ENOUGH = 16 };
    int unused = 0;
    for (long descriptor = sysconf(_SC_OPEN_MAX); unused < ENOUGH && descriptor-- > 0;)
        unused += fcntl((int)descriptor, F_GETFD) < 0;
    return unused < ENOUGH;
}
