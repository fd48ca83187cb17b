#include "cli/help.h"

#include "cli/options.h"
#include "view/text/table.h"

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
    if (command->launches)
        text_append(&usage, " [--]");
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

// A newline starts a paragraph.
static void print_wrapped(FILE *out, const char *label, const char *text) {
    struct screen screen = {.out = out, .width = WIDTH};
    for (;;) {
        size_t length = strcspn(text, "\n");
        print_prose(&screen, STYLE_PLAIN, label, "%.*s", (int)length, text);
        if (!text[length])
            return;
        fputc('\n', out);
        text += length + 1;
    }
}

static void print_flag(const struct flag *flag) {
    char *label = flag->letter ? text_of("  -%c, --%s", flag->letter, flag->name)
                               : text_of("      --%s", flag->name);
    if (!flag->on)
        text_append(&label, " %s", help_value(flag));
    bool fits = strlen(label) + 2 <= HELP_COLUMN;
    if (!fits)
        puts(label);
    char *padded = text_of("%-*s", HELP_COLUMN, fits ? label : ""), *text = help_text(flag);
    print_wrapped(stdout, padded, text);
    free(text);
    free(padded);
    free(label);
}

void help_print(const struct command *command) {
    char *usage = help_usage(command);
    printf("tare %s: %s\n\n", command->name, command->summary);
    printf("Usage: tare %s %s\n\n", command->name, usage);
    free(usage);
    if (command->description) {
        print_wrapped(stdout, "", command->description);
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
    print_wrapped(out, "", help_introduction);
    fputs("\nUsage: tare COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n  tare run ./program\n  tare report --tree\n\n"
          "'tare COMMAND --help' describes a command; 'tare --version' names this release.\n",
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
