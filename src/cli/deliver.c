#include "cli/deliver.h"

#include "base/file.h"
#include "cli/command.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct delivery {
    struct export *export;
    const struct export_format *format;
    bool refused;
};

static void write_to(FILE *out, struct delivery *delivery) {
    delivery->refused = delivery->format->binary && isatty(fileno(out));
    delivery->export->out = out;
    if (!delivery->refused)
        delivery->format->write(delivery->export);
}

// Unlike a profile, an export is made for others to read, such as a node exporter.
static bool share_as_usual(int descriptor) {
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return fstat(descriptor, &status) == 0 &&
           (!S_ISREG(status.st_mode) || fchmod(descriptor, DEFFILEMODE & ~mask) == 0);
}

static bool fill(int descriptor, void *delivery) {
    FILE *out = share_as_usual(descriptor) ? fdopen(dup(descriptor), "w") : NULL;
    if (!out)
        return false;
    write_to(out, delivery);
    bool written = !ferror(out);
    return fclose(out) == 0 && written;
}

static bool same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool deliver(struct export *export, const struct export_format *format, const char *source,
             const char *path) {
    const char *lack = format->lacks ? format->lacks(export) : NULL;
    if (lack)
        return complain(false, "%s: nothing to export: %s", source, lack);
    if (path && same_file(path, source))
        return complain(false, "%s is the profile itself; choose another name for the export",
                        path);

    signal(SIGPIPE, SIG_DFL); // a reader that has seen enough ends it quietly
    struct delivery delivery = {export, format, false};
    struct error error;
    bool ok = true;
    if (!path || !strcmp(path, "-"))
        write_to(stdout, &delivery);
    else
        ok = file_replace_by(path, fill, &delivery, false, &error);
    if (delivery.refused)
        ok = fail(&error,
                  "this format is binary and would garble the terminal; name a file with -o");
    for (size_t i = 0; ok && i < export->warnings.count; i++)
        complain(0, "%s: %s", source, export->warnings.items[i]);
    notes_free(&export->warnings);
    return ok || complain(false, "%s", error.text);
}
