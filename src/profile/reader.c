#include "profile/reader.h"

#include "model/sections.h"
#include "profile/live.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static bool has_magic(const uint8_t *bytes, size_t size) {
    size_t length = sizeof FILE_MAGIC - 1;
    return memcmp(bytes, FILE_MAGIC, size < length ? size : length) == 0;
}

static bool check_envelope(const uint8_t *bytes, size_t size, const char *name,
                           struct error *error) {
    struct file_header header;
    uint32_t checksum;
    if (!size)
        return fail(error, "%s is empty, not a profile; record one with 'tare run'", name);
    if (!has_magic(bytes, size))
        return fail(error, "%s is not a tare profile; record one with 'tare run'", name);
    if (size < sizeof header + sizeof checksum)
        return fail(error, "%s is cut short after %zu bytes; copy or record it again", name, size);
    memcpy(&header, bytes, sizeof header);
    memcpy(&checksum, bytes + size - sizeof checksum, sizeof checksum);
    if (size < le64toh(header.size))
        return fail(error, "%s is cut short at %zu of %" PRIu64 " bytes; copy or record it again",
                    name, size, le64toh(header.size));
    if (size > le64toh(header.size))
        return fail(error,
                    "%s is damaged: it goes on after its stated end at %" PRIu64
                    " bytes; copy or record it again",
                    name, le64toh(header.size));
    if (le32toh(checksum) != file_checksum(bytes, size - sizeof checksum))
        return fail(error, "%s is damaged: its checksum is wrong; copy or record it again", name);
    if (le32toh(header.version) != FILE_VERSION)
        return fail(error, "%s has format version %u, and this tare reads %d; use a newer tare",
                    name, le32toh(header.version), FILE_VERSION);
    return true;
}

bool profile_decode(struct profile *profile, const uint8_t *bytes, size_t size, const char *name,
                    struct error *error) {
    *profile = (struct profile){0};
    if (!check_envelope(bytes, size, name, error))
        return false;
    struct codec codec = {
        .profile = profile,
        .reading = true,
        .input = bytes + sizeof(struct file_header),
        .size = size - sizeof(struct file_header) - sizeof(uint32_t),
    };
    code_text_section(&codec);
    code_sections(&codec);
    codec_free(&codec);
    if (!codec.fault)
        return true;
    profile_free(profile);
    return fail(error, "%s is damaged: %s in section '%s'", name, codec.fault, codec.section);
}

// One byte more than the header states, to learn whether the file goes on.
static size_t size_to_read(const bytes_t *start) {
    struct file_header header;
    if (start->count < sizeof header || !has_magic(start->items, start->count))
        return 0;
    memcpy(&header, start->items, sizeof header);
    return MAX(MIN(le64toh(header.size), SIZE_MAX - 1), sizeof header + sizeof(uint32_t)) + 1;
}

// Looks at the header first, so that a huge or endless file of another kind is refused at once.
static bool read_and_close(struct profile *profile, int descriptor, const char *name,
                           struct error *error) {
    bytes_t bytes = {0};
    bool ok = read_until(descriptor, &bytes, sizeof(struct file_header)) &&
              read_until(descriptor, &bytes, size_to_read(&bytes));
    if (ok)
        ok = profile_decode(profile, bytes.items, bytes.count, name, error);
    else
        fail(error, "cannot read %s: %s", name, live_cause(errno));
    VEC_FREE(bytes);
    close(descriptor);
    return ok;
}

static bool read_saved(struct profile *profile, const char *path, struct error *error) {
    *profile = (struct profile){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail(error, "cannot read %s: %s%s", path, strerror(errno),
                    errno == ENOENT ? "; record a profile with 'tare run'" : "");
    return read_and_close(profile, descriptor, path, error);
}

static bool read_snapshot(struct profile *profile, const char *socket, const char *name,
                          struct error *error) {
    *profile = (struct profile){0};
    int descriptor = live_ask(socket, "snapshot", name, error);
    if (descriptor < 0 || !read_and_close(profile, descriptor, name, error))
        return false;
    profile->live = profile->complete ? NULL : profile_text(profile, socket);
    return true;
}

static bool names_a_pid(const char *path) {
    size_t digits = strspn(path, "0123456789");
    return digits && digits < 10 && !path[digits] && access(path, F_OK) != 0;
}

char *profile_socket(const char *path, struct error *error) {
    if (names_a_pid(path))
        return live_socket_of((pid_t)strtol(path, NULL, 10));
    struct profile saved;
    if (!read_saved(&saved, path, error))
        return NULL;
    char *socket = saved.live ? text_of("%s", saved.live) : NULL;
    if (!socket)
        fail(error, "%s is a finished recording; read it with 'tare report'", path);
    profile_free(&saved);
    return socket;
}

static bool read_by_pid(struct profile *profile, const char *pid, struct error *error) {
    char *socket = profile_socket(pid, error);
    bool ok = socket && read_snapshot(profile, socket, pid, error);
    free(socket);
    return ok;
}

// A pid, and so its socket, may have passed to another recording since the file was saved.
static bool catch_up(struct profile *profile, const char *path) {
    struct profile snapshot;
    struct error ignored;
    bool answered = read_snapshot(&snapshot, profile->live, path, &ignored) &&
                    snapshot.started_unix_ns == profile->started_unix_ns;
    profile_free(answered ? profile : &snapshot);
    if (answered)
        *profile = snapshot;
    return answered;
}

bool profile_read(struct profile *profile, const char *path, struct error *error) {
    if (names_a_pid(path))
        return read_by_pid(profile, path, error);
    if (!read_saved(profile, path, error))
        return false;
    if (!profile->live || catch_up(profile, path))
        return true;

    // The recorder may have finished the file a moment ago.
    struct profile finished;
    if (read_saved(&finished, path, error)) {
        profile_free(profile);
        *profile = finished;
    }
    if (profile->live) {
        profile->live = NULL;
        profile->complete = false;
        profile_note(profile, "The recording was cut short: its recorder no longer answers, and "
                              "this is the last state that it saved.");
    }
    return true;
}
