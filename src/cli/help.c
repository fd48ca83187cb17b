#include "cli/help.h"

#include "cli/options.h"

#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 26 };

// Prints words from `column` on, starting each further line there too.
static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n\n%*s", indent, "") - 2;
        text += strspn(text, " \n");
    }
    putchar('\n');
}

static void print_flag(const struct flag *flag) {
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    column += printf("--%s", flag->name);
    if (!flag->on)
        column += printf(" %s", flag->value ? flag->value : "NAME");
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(flag->help, HELP_COLUMN);
}

void help_print(const struct command *command) {
    printf("tare %s: %s\n\n", command->name, command->summary);
    printf("Usage: tare %s [OPTION...] %s\n\n", command->name, command->operands);
    if (command->description) {
        print_wrapped(command->description, 0);
        putchar('\n');
    }
    puts("Options:");
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags)
        print_flag(*flag);
    VEC_FREE(flags);
    printf("\nExample:\n  %s\n", command->example);
}

void help_overview(FILE *out) {
    fputs("Usage: tare COMMAND [OPTION...] [ARGUMENT...]\n\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s%s\n", (*command)->name, (*command)->summary);
}

static int help(int count, char **operands) {
    if (!count) {
        help_overview(stdout);
        return 0;
    }
    struct error error;
    const struct command *command = command_named(operands[0], &error);
    if (!command)
        return complain(EXIT_USAGE, "%s", error.text);
    help_print(command);
    return 0;
}

const struct command help_command = {
    .name = "help",
    .summary = "describe a command",
    .operands = "[COMMAND]",
    .example = "tare help run",
    .most_operands = 1,
    .run = help,
};
