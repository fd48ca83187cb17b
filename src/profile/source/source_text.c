#include "profile/source/source_text.h"

#include "base/file.h"
#include "elf/debug_info.h"
#include "profile/source/recorded_image.h"

#include <dwarf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAB_STOP = 8, LARGEST_SOURCE_MB = 64 };

// These return an open file or -1.
static int open_in(const char *folder, const char *rest) {
    char *path = text_of("%s/%s", folder, rest);
    int file = open_regular_file(path);
    free(path);
    return file;
}

static int open_mapped(const char *path, const char *mapping) {
    const char *equals = strchr(mapping, '=');
    if (equals) {
        size_t length = (size_t)(equals - mapping);
        bool whole_folders = !strncmp(path, mapping, length) &&
                             (!length || path[length - 1] == '/' || path[length] == '/');
        return whole_folders ? open_in(equals + 1, path + length) : -1;
    }
    int file = -1;
    for (const char *rest = path; rest && file < 0; rest = *rest ? strchr(rest + 1, '/') : NULL)
        file = open_in(mapping, rest);
    return file;
}

// A relative path starts from the folder in which the compiler ran.
static int open_as_compiled(const struct profile *profile, uint32_t module, const char *path) {
    struct image image;
    struct error ignored;
    int file = -1;
    bool readable = recorded_image_open(&image, profile, module, &ignored);
    for (struct unit unit = {0}; readable && file < 0 && next_unit(&image, &unit);) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(unit.outline, DW_AT_comp_dir, &attribute));
        file = folder ? open_in(folder, path) : -1;
    }
    image_close(&image);
    return file;
}

static int open_source(const struct profile *profile, uint32_t module, const char *path,
                       struct patterns folders) {
    int file = -1;
    VEC_EACH (mapping, folders)
        file = file < 0 ? open_mapped(path, *mapping) : file;
    if (file < 0 && *path != '/')
        file = open_as_compiled(profile, module, path);
    return file < 0 ? open_regular_file(path) : file;
}

static uint64_t modified_ns(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

// The program may have been built again since, but not after its recording began.
static uint64_t built_by_ns(const struct profile *profile, uint32_t module) {
    const char *path = profile->modules.items[module].path;
    struct stat status;
    uint64_t latest = profile->started_unix_ns ? profile->started_unix_ns : UINT64_MAX;
    return path && stat(path, &status) == 0 ? MIN(modified_ns(&status), latest) : latest;
}

static char *line_without_tabs(const uint8_t *start, const uint8_t *end) {
    VEC(char) line = {0};
    end -= end > start && end[-1] == '\r';
    for (; start < end; start++) {
        do
            VEC_PUSH(line, *start == '\t' || !*start ? ' ' : (char)*start);
        while (*start == '\t' && line.count % TAB_STOP);
    }
    VEC_PUSH(line, '\0');
    return line.items;
}

static void split_lines(struct source_text *text, const bytes_t *bytes) {
    for (size_t at = 0; at < bytes->count;) {
        const uint8_t *start = bytes->items + at, *end = memchr(start, '\n', bytes->count - at);
        end = end ? end : bytes->items + bytes->count;
        VEC_PUSH(text->lines, line_without_tabs(start, end));
        at += (size_t)(end - start) + 1;
    }
}

struct source_text source_text_read(const struct profile *profile, uint32_t module,
                                    const char *file, struct patterns folders) {
    struct source_text text = {0};
    struct stat status;
    bytes_t bytes = {0};
    int descriptor = open_source(profile, module, file, folders);
    if (descriptor < 0 && errno == ENOENT)
        text.warning = text_of("%s is missing; say where it is with --source-map OLD=NEW.", file);
    else if (descriptor >= 0 && fstat(descriptor, &status) == 0 &&
             status.st_size > LARGEST_SOURCE_MB << 20)
        text.warning = text_of("%s is over %d MB, and is not shown.", file, LARGEST_SOURCE_MB);
    else if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
             !read_until(descriptor, &bytes, (size_t)status.st_size))
        text.warning = text_of("%s cannot be read: %s.", file, strerror(errno));
    else if (modified_ns(&status) > built_by_ns(profile, module))
        text.warning = text_of("%s is newer than the program, so its lines may have moved.", file);
    split_lines(&text, &bytes);
    VEC_FREE(bytes);
    if (descriptor >= 0)
        close(descriptor);
    return text;
}

void source_text_free(struct source_text *text) {
    VEC_EACH (line, text->lines)
        free(*line);
    VEC_FREE(text->lines);
    free(text->warning);
}
