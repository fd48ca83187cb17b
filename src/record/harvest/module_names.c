#include "record/harvest/module_names.h"

#include "names/names.h"

#include <string.h>
#include <sys/stat.h>

static bool leads_to(const char *folder, int folder_length, const char *name,
                     const struct stat *file) {
    char *path = text_of("%.*s/%s", folder_length, folder, name);
    struct stat status;
    bool same =
        stat(path, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
    free(path);
    return same;
}

static bool is_linked_beside(const char *path, const char *name, const struct stat *file) {
    return leads_to(path, (int)(file_name(path) - path), name, file);
}

static bool is_linked_on_path(const char *name, const struct stat *file) {
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        size_t length = strcspn(rest, ":");
        if (length && leads_to(rest, (int)length, name, file))
            return true;
        rest += length;
    }
    return false;
}

// libz.so.1 for libz.so.1.2.13: the shortest name with a version that leads to the file.
static char *library_name(const char *path, const struct stat *file) {
    const char *name = file_name(path), *version = strstr(name, ".so.");
    for (const char *dot = version ? strchr(version + strlen(".so."), '.') : NULL; dot;
         dot = strchr(dot + 1, '.')) {
        char *shorter = text_of("%.*s", (int)(dot - name), name);
        if (is_linked_beside(path, shorter, file))
            return shorter;
        free(shorter);
    }
    return NULL;
}

// A program that was run by several names, as busybox is, keeps its own.
static const char *program_name(const struct profile *profile, const char *path,
                                const struct stat *file) {
    struct map tried = {0};
    const char *found = NULL;
    size_t names = 0;
    VEC_EACH (process, profile->processes) {
        uint32_t *seen = map_at(&tried, (uintptr_t)process->name, 0);
        if (*seen != NONE || !process->name)
            continue;
        *seen = 0;
        const char *name = file_name(process->name);
        if (is_linked_beside(path, name, file) || is_linked_on_path(name, file)) {
            found = name;
            names++;
        }
    }
    map_free(&tried);
    return names == 1 && strcmp(found, file_name(path)) != 0 ? found : NULL;
}

void name_modules(struct profile *profile) {
    VEC_EACH (module, profile->modules) {
        struct stat file;
        if (module->name || !module->path || *module->path != '/' || stat(module->path, &file) != 0)
            continue;
        bool is_library = strstr(file_name(module->path), ".so");
        char *name = is_library ? library_name(module->path, &file) : NULL;
        module->name =
            profile_text(profile, is_library ? name : program_name(profile, module->path, &file));
        free(name);
    }
}
