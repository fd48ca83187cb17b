// Reads a command line by a command's table.
#ifndef TARE_CLI_OPTIONS_H
#define TARE_CLI_OPTIONS_H

#include "base/error.h"
#include "cli/command.h"

struct flags {
    const struct flag **items;
    size_t count, capacity;
};

struct arguments {
    bool help;
    VEC(char *) operands; // followed by NULL
};

// The command of that name, or NULL with the nearest one in `error`.
const struct command *command_named(const char *name, struct error *error);

// A command's options with their groups opened, and --help last. The caller frees the vector.
struct flags flags_of(const struct command *command);

// The choices as one string, which the caller frees.
char *choices_joined(const struct flag *flag, const char *separator);

// Stores each option in `words`, which ends with NULL, and collects the rest.
bool arguments_parse(struct arguments *arguments, const struct command *command, char **words,
                     struct error *error);

void arguments_free(struct arguments *arguments, const struct command *command);

#endif
