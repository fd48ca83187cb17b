// The commands' tables, put into words.
#ifndef TARE_CLI_HELP_H
#define TARE_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

extern const char help_introduction[];

// What stands for an option's value, as in "--output FILE".
const char *help_value(const struct flag *flag);

// What follows the command's name on its usage line. The caller frees it.
char *help_usage(const struct command *command);

// An option's help, with its choices and its default. The caller frees it.
char *help_text(const struct flag *flag);

void help_overview(FILE *out);
void help_print(const struct command *command);

#endif
