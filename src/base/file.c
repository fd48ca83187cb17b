#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, READ_STEP = 1 << 16 };

bool write_all(int descriptor, const void *bytes, size_t size) {
    struct stat status;
    bool is_socket = fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
    for (const char *at = bytes, *end = at + size; at < end;) {
        size_t left = (size_t)(end - at);
        ssize_t done =
            is_socket ? send(descriptor, at, left, MSG_NOSIGNAL) : write(descriptor, at, left);
        if (done < 0 && errno != EINTR)
            return false;
        at += done < 0 ? 0 : done;
    }
    return true;
}

bool read_until(int descriptor, bytes_t *bytes, size_t count) {
    while (bytes->count < count) {
        VEC_RESERVE(*bytes, bytes->count + READ_STEP);
        size_t end = count < bytes->capacity ? count : bytes->capacity;
        ssize_t done = read(descriptor, bytes->items + bytes->count, end - bytes->count);
        if (done == 0)
            break;
        if (done < 0 && errno != EINTR)
            return false;
        bytes->count += done < 0 ? 0 : (size_t)done;
    }
    return true;
}

static char *beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return text_of("%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name);
}

char *file_destination(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ELOOP)
        return NULL;
    char *name = text_of("%s", path), target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(name, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = beside(name, target);
        free(name);
        name = next;
    }
    return name;
}

// These three return an errno, or 0.
static int fill_and_close(int descriptor, file_filler *fill, void *context, bool durable) {
    bool written = fill(descriptor, context) && (!durable || fsync(descriptor) == 0);
    int cause = written ? 0 : errno;
    return close(descriptor) == 0 || cause ? cause : errno;
}

static int write_in_place(const char *path, file_filler *fill, void *context) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return descriptor < 0 ? errno : fill_and_close(descriptor, fill, context, false);
}

static int write_by_rename(const char *path, file_filler *fill, void *context, bool durable) {
    char *temporary = beside(path, ".tare-XXXXXX");
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    int cause = descriptor < 0 ? errno : fill_and_close(descriptor, fill, context, durable);
    if (!cause && rename(temporary, path) != 0)
        cause = errno;
    if (cause && descriptor >= 0)
        unlink(temporary);
    free(temporary);
    return cause;
}

bool file_replace_by(const char *path, file_filler *fill, void *context, bool durable,
                     struct error *error) {
    char *destination = file_destination(path);
    int cause = destination ? write_by_rename(destination, fill, context, durable)
                            : write_in_place(path, fill, context);
    free(destination);
    return !cause || fail(error, "cannot write %s: %s", path, strerror(cause));
}

static bool fill_from_memory(int descriptor, void *context) {
    const struct iovec *content = context;
    return write_all(descriptor, content->iov_base, content->iov_len);
}

bool file_replace(const char *path, const void *bytes, size_t size, bool durable,
                  struct error *error) {
    return file_replace_by(path, fill_from_memory, &(struct iovec){(void *)bytes, size}, durable,
                           error);
}
