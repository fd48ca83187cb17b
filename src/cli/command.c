#include "cli/command.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

extern const struct command help_command;
extern const struct command run_command, boot_command, attach_command, ctl_command;
extern const struct command report_command, top_command, diff_command, compare_command,
    merge_command;
extern const struct command export_command, prof_command;

const struct command *const commands[] = {
    &run_command,
    &boot_command,
    &attach_command,
    &ctl_command,
    &report_command,
    &top_command,
    &diff_command,
    &compare_command,
    &merge_command,
    &export_command,
    &prof_command,
    &help_command,
    NULL,
};

int complain(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    fprintf(stderr, "tare: %s\n", text);
    free(text);
    return status;
}
