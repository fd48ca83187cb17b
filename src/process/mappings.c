#include "process/mappings.h"

#include "process/live_thread.h"
#include "process/loaded_file.h"
#include "process/shared_code.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { READING = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

static struct mapping parse_mapping(char *line) {
    static const char deleted[] = " (deleted)";
    struct mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.writable = line[2] == 'w';
    mapping.executable = line[3] == 'x';
    mapping.offset = strtoull(line + 5, &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    unsigned minor = (unsigned)strtoul(line + 1, &line, 16);
    mapping.device = makedev(major, minor);
    mapping.inode = strtoull(line, &line, 10);
    mapping.file_start = mapping.start;
    mapping.file_end = mapping.end;
    line += strspn(line, " ");
    size_t length = strcspn(line, "\n"), suffix = strlen(deleted);
    mapping.deleted = length > suffix && memcmp(line + length - suffix, deleted, suffix) == 0;
    mapping.path = text_of("%.*s", (int)(length - (mapping.deleted ? suffix : 0)), line);
    return mapping;
}

mappings_t mappings_read(uint32_t pid) {
    mappings_t mappings = {0};
    char *path = text_of("/proc/%u/maps", live_thread_of(pid)), *line = NULL;
    FILE *file = fopen(path, "re");
    for (size_t size = 0; file && getline(&line, &size, file) > 0;)
        VEC_PUSH(mappings, parse_mapping(line));
    if (file)
        fclose(file);
    free(line);
    free(path);
    unmask_shared_code(&mappings);
    return mappings;
}

void mappings_free(mappings_t *mappings) {
    VEC_EACH (mapping, *mappings)
        free(mapping->path);
    VEC_FREE(*mappings);
}

static char *path_as(uint32_t pid, int folder, const char *path) {
    static const char *const own[] = {"/proc/self/", "/proc/thread-self/"};
    static const char descriptors[] = "/dev/fd/";
    pid = live_thread_of(pid);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strncmp(path, own[i], strlen(own[i])) == 0)
            return text_of("/proc/%u/%s", pid, path + strlen(own[i]));
    if (strncmp(path, descriptors, strlen(descriptors)) == 0)
        return text_of("/proc/%u/fd/%s", pid, path + strlen(descriptors));
    if (*path == '/')
        return text_of("/proc/%u/root%s", pid, path);
    if (folder == AT_FDCWD)
        return text_of("/proc/%u/cwd/%s", pid, path);
    return text_of("/proc/%u/fd/%d%s%s", pid, folder, *path ? "/" : "", path);
}

int open_as(uint32_t pid, int folder, const char *path) {
    char *ours = path_as(pid, folder, path);
    int file = open(ours, READING);
    free(ours);
    return file;
}

const struct mapping *mapping_at(const mappings_t *mappings, uint64_t address) {
    VEC_EACH (mapping, *mappings)
        if (mapping->start <= address && address < mapping->end)
            return mapping;
    return NULL;
}

// On overlayfs and btrfs, stat and the list of mappings number a file differently. Mapping it here
// shows what that list calls it.
static bool is_listed_as(int file, const struct mapping *mapping) {
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    if (page == MAP_FAILED)
        return false;
    mappings_t own = mappings_read((uint32_t)getpid());
    const struct mapping *listed = mapping_at(&own, (uintptr_t)page);
    bool same = listed && map_same_file(listed, mapping);
    mappings_free(&own);
    munmap(page, 1);
    return same;
}

static int open_if_mapped(int file, const struct mapping *mapping) {
    struct stat status;
    if (file < 0)
        return -1;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        ((status.st_ino == mapping->inode && status.st_dev == mapping->device) ||
         is_listed_as(file, mapping)))
        return file;
    close(file);
    return -1;
}

// A library that was loaded from a memfd has no path, but its descriptor is often still open.
static int open_descriptor(uint32_t pid, const struct mapping *mapping) {
    char *path = path_as(pid, AT_FDCWD, "/proc/self/fd");
    DIR *folder = opendir(path);
    int file = -1;
    struct stat status;
    for (const struct dirent *entry; folder && file < 0 && (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode) &&
            status.st_ino == mapping->inode)
            file = open_if_mapped(openat(dirfd(folder), entry->d_name, READING), mapping);
    if (folder)
        closedir(folder);
    free(path);
    return file;
}

static int open_original(uint32_t pid, const struct mapping *mapping) {
    if (!mapping->inode)
        return -1;
    char link[64];
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIx64 "-%" PRIx64, mapping->file_start,
             mapping->file_end);
    const char *const paths[] = {mapping->deleted ? NULL : mapping->path, link, "/proc/self/exe"};
    int file = -1;
    for (size_t i = 0; file < 0 && i < COUNT_OF(paths); i++)
        if (paths[i])
            file = open_if_mapped(open_as(pid, AT_FDCWD, paths[i]), mapping);
    if (file < 0) // the process has ended, or has changed its root
        file = open_if_mapped(open(mapping->path, READING), mapping);
    return file < 0 ? open_descriptor(pid, mapping) : file;
}

int mapping_open(uint32_t pid, const struct mapping *mapping) {
    int file = open_original(pid, mapping);
    return file < 0 && mapping->inode ? copy_loaded_file(pid, mapping) : file;
}

bool module_file_of(struct module_file *file, uint32_t pid, const char *name,
                    const struct mapping *mapping) {
    file->name = name;
    snprintf(file->path, sizeof file->path, "%s", mapping ? mapping->path : name);
    file->descriptor = mapping ? open_original(pid, mapping) : -1;
    if (file->descriptor < 0 && mapping && *name)
        file->descriptor = open_if_mapped(open_as(pid, AT_FDCWD, name), mapping);
    errno = mapping && mapping->deleted ? ESTALE : EACCES;
    return file->descriptor >= 0;
}
