#include "cache/folder.h"

#include "base/compare.h"
#include "base/vec.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

// Plans are code that the user's programs will run, so the folder must be that user's alone.
char *cache_folder(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *parent = cache && *cache == '/' ? text_of("%s", cache)
                                          : text_of("%s/.cache", home ? home : "/dev/null");
    char *folder = text_of("%s/tare", parent);
    struct stat status;
    free(parent);
    if (stat(folder, &status) != 0)
        make_folders(folder);
    if (stat(folder, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return folder;
    free(folder);
    return NULL;
}

struct stored {
    char *name;
    uint64_t used, size;
};

static int newest_first(const void *left, const void *right) {
    const struct stored *a = left, *b = right;
    return COMPARE_KEYS((b->used), (a->used));
}

void cache_trim(void) {
    char *folder = cache_folder();
    DIR *listing = folder ? opendir(folder) : NULL;
    free(folder);
    if (!listing)
        return;
    VEC(struct stored) plans = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_nlink)
            VEC_PUSH(plans, (struct stored){text_of("%s", entry->d_name), (uint64_t)status.st_mtime,
                                            (uint64_t)status.st_size / status.st_nlink});
    VEC_SORT(plans, newest_first);
    uint64_t total = 0;
    VEC_EACH (plan, plans) {
        if ((total += plan->size) > CACHE_BYTES)
            unlinkat(dirfd(listing), plan->name, 0);
        free(plan->name);
    }
    VEC_FREE(plans);
    closedir(listing);
}
