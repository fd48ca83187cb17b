#include "library/output.h"

#include "base/output_name.h"
#include "library/figures.h"
#include "model/writer.h"
#include "view/meters.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

struct destination {
    const char *variable;
    char *pattern;   // NULL unless the variable is set
    char *directory; // that it was relative to at the start, since the program may change its own
};

static struct destination profile_file = {.variable = "TARE_OUTPUT"},
                          stats_file = {.variable = "TARE_STATS"};
static bool forked;

static void look_up(struct destination *destination) {
    const char *pattern = secure_getenv(destination->variable);
    if (pattern && *pattern) {
        destination->pattern = text_of("%s", pattern);
        destination->directory = getcwd(NULL, 0);
    }
}

bool output_configure(void) {
    look_up(&profile_file);
    look_up(&stats_file);
    return profile_file.pattern || stats_file.pattern;
}

void output_forked(void) {
    forked = true;
}

// A pattern that cannot be filled in stands for itself, so that nothing is lost.
static char *path_of(const struct destination *destination) {
    struct error error;
    char *filled = output_name(destination->pattern, getpid(), &error);
    if (!filled)
        dprintf(STDERR_FILENO, "tare: %s: %s\n", destination->variable, error.text);
    const char *name = filled ? filled : destination->pattern;
    char *path = *name == '/' || !destination->directory
                     ? text_of("%s", name)
                     : text_of("%s/%s", destination->directory, name);
    free(filled);
    return path;
}

static char *own_profile_path(void) {
    char *path = path_of(&profile_file);
    char *file = file_destination(path); // a device or a pipe keeps its name
    if (forked && file && !strstr(profile_file.pattern, "%p"))
        text_append(&path, ".%d", getpid());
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
    char *line = NULL, *path = path_of(&stats_file);
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (out)
        print_meters_line(out, profile, TARE_ALL);
    if (!out || fclose(out) != 0 || !append(path, line, size))
        dprintf(STDERR_FILENO, "tare: cannot append to %s: %s; check TARE_STATS\n", path,
                strerror(errno));
    free(line);
    free(path);
}

static void forget(struct destination *destination) {
    free(destination->pattern);
    free(destination->directory);
}

void output_at_exit(bool with_profile) {
    with_profile = with_profile && profile_file.pattern;
    if (with_profile || stats_file.pattern) {
        tare_figures *figures = tare_read();
        if (with_profile)
            write_profile(&figures->profile);
        if (stats_file.pattern)
            append_stats(&figures->profile);
        tare_free(figures);
    }
    forget(&profile_file);
    forget(&stats_file);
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
