#include "library/output.h"

#include "format/output_name.h"
#include "format/writer.h"
#include "library/figures.h"
#include "view/meters.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static char *profile_path, *stats_path;
static bool forked;

// Made absolute now, since the program may change its directory.
static char *path_from(const char *variable) {
    const char *path = secure_getenv(variable);
    if (!path || !*path)
        return NULL;
    struct error error;
    char *name = output_name(path, PID_LATER, &error);
    if (name)
        path = name;
    else
        dprintf(STDERR_FILENO, "tare: %s: %s\n", variable, error.text);
    char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = directory ? text_of("%s/%s", directory, path) : text_of("%s", path);
    free(directory);
    free(name);
    return absolute;
}

bool output_configure(void) {
    profile_path = path_from("TARE_OUTPUT");
    stats_path = path_from("TARE_STATS");
    return profile_path || stats_path;
}

void output_forked(void) {
    forked = true;
}

static char *own_profile_path(void) {
    const char *mark = strstr(basename(profile_path), "%p");
    if (mark)
        return text_of("%.*s%d%s", (int)(mark - profile_path), profile_path, getpid(), mark + 2);
    char *file = file_destination(profile_path); // a device or a pipe keeps its name
    char *path =
        forked && file ? text_of("%s.%d", profile_path, getpid()) : text_of("%s", profile_path);
    free(file);
    return path;
}

static void write_profile(const struct profile *profile) {
    struct error error;
    char *path = own_profile_path();
    if (!profile_write(profile, path, &error))
        dprintf(STDERR_FILENO, "tare: %s; check TARE_OUTPUT\n", error.text);
    free(path);
}

// The lock covers what O_APPEND does not: a short write, a pipe, a file on another machine.
static bool append(const char *path, const char *text, size_t size) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    if (descriptor < 0)
        return false;
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR)
        continue;
    bool written = write_all(descriptor, text, size);
    return close(descriptor) == 0 && written;
}

static void append_stats(const struct profile *profile) {
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (out)
        print_meters_line(out, profile, TARE_ALL);
    if (!out || fclose(out) != 0 || !append(stats_path, line, size))
        dprintf(STDERR_FILENO, "tare: cannot append to %s: %s; check TARE_STATS\n", stats_path,
                strerror(errno));
    free(line);
}

void output_at_exit(bool with_profile) {
    with_profile = with_profile && profile_path;
    if (with_profile || stats_path) {
        tare_figures *figures = tare_read();
        if (with_profile)
            write_profile(&figures->profile);
        if (stats_path)
            append_stats(&figures->profile);
        tare_free(figures);
    }
    free(profile_path);
    free(stats_path);
}

static void print_tables(FILE *out, const struct profile *profile, unsigned groups) {
    struct screen screen = screen_of(out);
    struct meter_view view = {&screen, profile, .system_shares = groups & TARE_SYSTEM_SHARES};
    print_meters(&view, groups);
    VEC_EACH (note, profile->notes)
        print_prose(&screen, STYLE_NOTE, "note: ", "%s", *note);
}

int tare_print(FILE *out, unsigned groups) {
    tare_figures *figures = tare_read();
    flockfile(out);
    (groups & TARE_JSON ? print_meters_line : print_tables)(out, &figures->profile, groups);
    funlockfile(out);
    tare_free(figures);
    return fflush(out) == 0 && !ferror(out) ? 0 : -1;
}

int tare_write(const char *path) {
    struct error error;
    tare_figures *figures = tare_read();
    bool written = profile_write(&figures->profile, path, &error);
    tare_free(figures);
    return written ? 0 : -1;
}
