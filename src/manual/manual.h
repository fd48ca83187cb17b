// Turns the commands' tables into manual pages and completions, while tare is being built.
#ifndef TARE_MANUAL_MANUAL_H
#define TARE_MANUAL_MANUAL_H

#include "cli/command.h"

#include <stdio.h>

void man_overview(FILE *out);
void man_command(FILE *out, const struct command *command);
void bash_completion(FILE *out);
void zsh_completion(FILE *out);

#endif
