#include "cli/help.h"

#include "cli/options.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 26 };

const char help_introduction[] = "tare profiles an unmodified program: exact call counts, the call "
                                 "tree, and where the time went.";

const char *help_value(const struct flag *flag) {
    return flag->value ? flag->value : flag->number || flag->real ? "N" : "NAME";
}

char *help_usage(const struct command *command) {
    char *usage = text_of("%s", command->flags ? "[OPTION...]" : "");
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags)
        if ((*flag)->required)
            text_append(&usage, " --%s %s", (*flag)->name, help_value(*flag));
    VEC_FREE(flags);
    if (command->operands)
        text_append(&usage, "%s%s", *usage ? " " : "", command->operands);
    return usage;
}

static bool names_its_choices(const struct flag *flag) {
    for (const char *const *choice = flag->choices; choice && *choice; choice++)
        if (!strstr(flag->help, *choice))
            return false;
    return true;
}

char *help_text(const struct flag *flag) {
    char *text = text_of("%s", flag->help);
    if (!names_its_choices(flag)) {
        char *choices = choices_joined(flag, ", ");
        text_append(&text, "; one of %s", choices);
        free(choices);
    }
    if (flag->texts && !strstr(flag->help, "repeat"))
        text_append(&text, " (repeatable)");
    if (flag->required || strstr(flag->help, "default"))
        return text;
    if (flag->text && *flag->text)
        text_append(&text, " (default %s)", *flag->text);
    if (flag->number && *flag->number && *flag->number < UINT32_MAX)
        text_append(&text, " (default %" PRIu64 ")", *flag->number);
    if (flag->real && *flag->real > 0 && isfinite(*flag->real))
        text_append(&text, " (default %g)", *flag->real);
    for (unsigned i = 0; flag->choices && flag->choices[i]; i++)
        if (i == *flag->choice)
            text_append(&text, " (default %s)", flag->choices[i]);
    return text;
}

// Prints words from the column `indent`, starting each further line there too.
static void print_wrapped(FILE *out, const char *text, int indent) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = fprintf(out, "\n\n%*s", indent, "") - 2;
        text += strspn(text, " \n");
    }
    fputc('\n', out);
}

static void print_flag(const struct flag *flag) {
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    column += printf("--%s", flag->name);
    if (!flag->on)
        column += printf(" %s", help_value(flag));
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    char *text = help_text(flag);
    print_wrapped(stdout, text, HELP_COLUMN);
    free(text);
}

void help_print(const struct command *command) {
    char *usage = help_usage(command);
    printf("tare %s: %s\n\n", command->name, command->summary);
    printf("Usage: tare %s %s\n\n", command->name, usage);
    free(usage);
    if (command->description) {
        print_wrapped(stdout, command->description, 0);
        putchar('\n');
    }
    puts("Options:");
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags)
        print_flag(*flag);
    VEC_FREE(flags);
    fputs("\nExample:\n  ", stdout);
    for (const char *at = command->example; *at; at++)
        printf("%c%s", *at, *at == '\n' ? "  " : "");
    putchar('\n');
}

void help_overview(FILE *out) {
    print_wrapped(out, help_introduction, 0);
    fputs("\nUsage: tare COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n  tare run ./program\n  tare report --tree\n\n"
          "'tare COMMAND --help' describes a command, and 'tare --version' names this release.\n",
          out);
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
