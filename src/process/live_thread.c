#include "process/live_thread.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_exited(uint32_t tid) {
    char path[32], first;
    snprintf(path, sizeof path, "/proc/%u/exe", tid);
    return readlink(path, &first, 1) < 0 && (errno == ENOENT || errno == ESRCH);
}

uint32_t live_thread_of(uint32_t pid) {
    if (!has_exited(pid))
        return pid;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *tasks = opendir(path);
    uint32_t found = pid;
    for (const struct dirent *entry; tasks && found == pid && (entry = readdir(tasks));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (tid && !has_exited(tid))
            found = tid;
    }
    if (tasks)
        closedir(tasks);
    return found;
}
