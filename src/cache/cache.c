#include "cache/cache.h"

#include "base/compare.h"
#include "base/file.h"
#include "base/map.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// Past this, the plans that were made longest ago are removed.
enum { MOST_BYTES = 1 << 30, TRIM_EVERY = 16 };

static uint64_t mix_globs(uint64_t hash, struct globs globs) {
    for (size_t i = 0; i < globs.count; i++)
        hash = hash_bytes(hash, globs.items[i], strlen(globs.items[i]) + 1);
    return hash_bytes(hash, &globs.count, sizeof globs.count);
}

static uint64_t mix_status(uint64_t hash, const struct stat *status) {
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,
                             status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    return hash_bytes(hash, facts, sizeof facts);
}

static uint64_t mix_file(uint64_t hash, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? mix_status(hash, &status) : hash;
}

// A plan holds for one file, one build of tare, and the debug file that was installed then.
static uint64_t identity_of(const struct plan *plan, int file) {
    struct stat status = {0};
    fstat(file, &status);
    uint64_t hash = mix_file(mix_status(0, &status), "/proc/self/exe");
    const char *id = plan_text(plan, plan->build_id);
    if (id) {
        char *debug_file = text_of("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
        hash = mix_file(hash, debug_file);
        free(debug_file);
    }
    return hash;
}

static uint64_t checksum_of(const struct plan *plan, size_t size) {
    size_t start = offsetof(struct plan, base);
    return XXH3_64bits((const uint8_t *)plan + start, size - start);
}

// Plans are code that the user's programs will run, so the folder must be that user's alone.
static char *open_folder(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *parent = cache && *cache == '/' ? text_of("%s", cache)
                                          : text_of("%s/.cache", home ? home : "/dev/null");
    char *folder = text_of("%s/tare", parent);
    struct stat status;
    if (stat(folder, &status) != 0) {
        mkdir(parent, S_IRWXU);
        mkdir(folder, S_IRWXU);
    }
    free(parent);
    if (stat(folder, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return folder;
    free(folder);
    return NULL;
}

// A file that changes keeps its place, so rebuilding a program does not fill the cache.
static char *place_of(const char *folder, const char *path, const struct plan_options *options) {
    const uint8_t choices[] = {(uint8_t)options->scope, options->ticks, options->boot,
                               options->whole_runtime,  options->heap,  options->locks};
    char tool[PATH_MAX] = ""; // two installations must not evict each other's plans
    ssize_t length = readlink("/proc/self/exe", tool, sizeof tool);
    uint64_t hash = hash_bytes(HASH_START, tool, length < 0 ? 0 : (size_t)length);
    hash = hash_bytes(hash_bytes(hash, path, strlen(path)), choices, sizeof choices);
    hash = mix_globs(mix_globs(mix_globs(hash, options->excluded), options->timed), options->ready);
    return text_of("%s/%016" PRIx64 ".plan", folder, hash);
}

static const struct plan *map_plan(int stored, int file) {
    struct stat status;
    if (fstat(stored, &status) != 0 || (size_t)status.st_size < sizeof(struct plan))
        return NULL;
    size_t size = (size_t)status.st_size;
    struct plan *plan = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, stored, 0);
    if (plan == MAP_FAILED)
        return NULL;
    if (plan->size == size && plan->checksum == checksum_of(plan, size) &&
        plan->version == PLAN_VERSION && plan->identity == identity_of(plan, file))
        return plan;
    munmap(plan, size);
    return NULL;
}

const struct plan *cache_find(int file, const char *path, const struct plan_options *options) {
    char *folder = open_folder();
    if (!folder)
        return NULL;
    char *place = place_of(folder, path, options);
    int stored = open(place, O_RDONLY | O_CLOEXEC);
    const struct plan *plan = stored < 0 ? NULL : map_plan(stored, file);
    if (stored >= 0)
        close(stored);
    free(place);
    free(folder);
    return plan;
}

struct stored {
    char *name;
    uint64_t made, size;
};

static int newest_first(const void *left, const void *right) {
    const struct stored *a = left, *b = right;
    return COMPARE_KEYS((b->made), (a->made));
}

static void trim(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    VEC(struct stored) plans = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            VEC_PUSH(plans, (struct stored){text_of("%s", entry->d_name), (uint64_t)status.st_mtime,
                                            (uint64_t)status.st_size});
    VEC_SORT(plans, newest_first);
    uint64_t total = 0;
    VEC_EACH (plan, plans) {
        if ((total += plan->size) > MOST_BYTES)
            unlinkat(dirfd(listing), plan->name, 0);
        free(plan->name);
    }
    VEC_FREE(plans);
    closedir(listing);
}

void cache_keep(struct plan *plan, int file, const char *path, const struct plan_options *options) {
    char *folder = open_folder();
    if (!folder)
        return;
    plan->version = PLAN_VERSION;
    plan->identity = identity_of(plan, file);
    plan->checksum = checksum_of(plan, plan->size);
    char *place = place_of(folder, path, options);
    struct error ignored;
    if (file_replace(place, plan, plan->size, false, &ignored) && plan->identity % TRIM_EVERY == 0)
        trim(folder);
    free(place);
    free(folder);
}

void cache_fill(int file, const char *path, const struct plan_options *options) {
    char *folder = open_folder();
    const struct plan *cached = cache_find(file, path, options);
    if (cached) {
        munmap((void *)cached, cached->size);
    } else if (folder) {
        struct plan *plan = plan_make(file, path, options);
        cache_keep(plan, file, path, options);
        free(plan);
    }
    free(folder);
}
