#include "profile/source/recorded_image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int open_regular_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (S_ISREG(status.st_mode))
        return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return -1;
}

static bool is_recorded_build(const struct image *image, int file, const struct profile *profile,
                              const char *wanted) {
    struct stat status;
    if (!wanted || !*wanted)
        return fstat(file, &status) == 0 &&
               (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec <=
                   profile->started_unix_ns;
    char *build_id = image_build_id(image);
    bool same = build_id && !strcasecmp(build_id, wanted);
    free(build_id);
    return same;
}

bool recorded_image_open(struct image *image, const struct profile *profile, uint32_t module,
                         struct error *error) {
    const struct module *row = &profile->modules.items[module];
    *image = (struct image){0};
    if (!row->path || *row->path != '/')
        return fail(error, "its code has no file");
    int file = open_regular_file(row->path);
    if (file < 0)
        return fail(error, "cannot read %s: %s", row->path, strerror(errno));
    bool ok = image_open(image, file, row->path, true, error) &&
              (is_recorded_build(image, file, profile, row->build_id) ||
               fail(error, "%s has changed since the recording; record it again", row->path));
    close(file);
    return ok;
}

bool find_unit(const struct image *image, uint32_t address, struct unit *unit) {
    for (*unit = (struct unit){0}; next_unit(image, unit);) {
        struct plan_span span;
        for (struct span_cursor cursor = {0}; next_unit_span(image, unit, &cursor, &span);)
            if (span_holds(span, address))
                return true;
    }
    return false;
}
