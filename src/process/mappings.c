#include "process/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct mapping parse_mapping(char *line) {
    struct mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.executable = line[3] == 'x';
    mapping.offset = strtoull(line + 5, &line, 16);
    mapping.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
    line += strspn(line, " ");
    mapping.path = text_of("%.*s", (int)strcspn(line, "\n"), line);
    return mapping;
}

mappings_t mappings_read(uint32_t pid) {
    mappings_t mappings = {0};
    char *path = text_of("/proc/%u/maps", pid), *line = NULL;
    FILE *file = fopen(path, "re");
    for (size_t size = 0; file && getline(&line, &size, file) > 0;)
        VEC_PUSH(mappings, parse_mapping(line));
    if (file)
        fclose(file);
    free(line);
    free(path);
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
    int file = open(ours, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    free(ours);
    return file;
}

const struct mapping *mapping_at(const mappings_t *mappings, uint64_t address) {
    VEC_EACH (mapping, *mappings)
        if (mapping->start <= address && address < mapping->end)
            return mapping;
    return NULL;
}

int mapping_open(uint32_t pid, const struct mapping *mapping) {
    char *path = text_of("/proc/self/map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int file = open_as(pid, AT_FDCWD, path);
    free(path);
    return file >= 0 ? file : open_as(pid, AT_FDCWD, mapping->path);
}

static bool open_named(struct module_file *file, uint32_t pid, const char *name) {
    char link[32];
    file->descriptor = open_as(pid, AT_FDCWD, name);
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->descriptor);
    ssize_t length = readlink(link, file->path, sizeof file->path - 1);
    file->path[length < 0 ? 0 : length] = '\0';
    return file->descriptor >= 0;
}

static bool open_mapped(struct module_file *file, uint32_t pid, uint64_t address) {
    mappings_t mappings = mappings_read(pid);
    const struct mapping *mapping = mapping_at(&mappings, address);
    bool opened = mapping && open_named(file, pid, mapping->path);
    mappings_free(&mappings);
    return opened;
}

bool module_file_open(struct module_file *file, uint32_t pid, const char *name, uint64_t address) {
    file->name = name;
    if (open_named(file, pid, *name ? name : "/proc/self/exe")) {
        // A program that was started by naming the loader is not the process's executable.
        if (*name || strncmp(basename(file->path), "ld-", 3) != 0)
            return true;
        close(file->descriptor);
    }
    return open_mapped(file, pid, address);
}
