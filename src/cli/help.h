// The commands' tables, put into words.
#ifndef TARE_CLI_HELP_H
#define TARE_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

void help_overview(FILE *out);
void help_print(const struct command *command);

#endif
