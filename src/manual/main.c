#include "manual/manual.h"

#include <err.h>

static FILE *create(const char *path) {
    FILE *out = fopen(path, "w");
    if (!out)
        err(EXIT_FAILURE, "cannot create %s", path);
    return out;
}

static void finish(FILE *out, const char *path) {
    if (ferror(out) || fclose(out))
        err(EXIT_FAILURE, "cannot write %s", path);
}

static void write_file(const char *path, void (*write)(FILE *out)) {
    FILE *out = create(path);
    write(out);
    finish(out, path);
}

// Writes into the current folder.
int main(void) {
    for (const struct command *const *command = commands; *command; command++) {
        char *path = text_of("tare-%s.1", (*command)->name);
        FILE *out = create(path);
        man_command(out, *command);
        finish(out, path);
        free(path);
    }
    write_file("tare.bash", bash_completion);
    write_file("_tare", zsh_completion);
    write_file("tare.1", man_overview);
    return 0;
}
