#include "cli/help.h"
#include "cli/options.h"
#include "manual/manual.h"

#include <string.h>

// Writes text that stands inside single quotes, where _arguments reads it.
static void put_quoted(FILE *out, const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static const char *completer_of(const char *value) {
    return !strcmp(value, "FILE") || !strcmp(value, "OUT") ? "_files" : "";
}

static void put_flag(FILE *out, const struct flag *flag, bool by_letter) {
    fprintf(out, " \\\n        '%s", flag->texts ? "*" : "");
    if (by_letter)
        fprintf(out, "-%c%s[", flag->letter, flag->on ? "" : "+");
    else
        fprintf(out, "--%s%s[", flag->name, flag->on ? "" : "=");
    put_quoted(out, flag->help);
    fputc(']', out);
    if (!flag->on) {
        fputc(':', out);
        put_quoted(out, help_value(flag));
        fprintf(out, ":%s", flag->choices ? "" : completer_of(help_value(flag)));
    }
    if (flag->choices) {
        char *choices = choices_joined(flag, " ");
        fprintf(out, "(%s)", choices);
        free(choices);
    }
    fputc('\'', out);
}

static const char *operands_of(const struct command *command) {
    if (command->launches)
        return "(-)*:::program:_normal";
    return strcmp(command->name, "help") ? "*:file:_files" : "1: :{_describe command names}";
}

static void put_command(FILE *out, const struct command *command) {
    fprintf(out, "%s)\n    _arguments -s -S", command->name);
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags) {
        put_flag(out, *flag, false);
        if ((*flag)->letter)
            put_flag(out, *flag, true);
    }
    VEC_FREE(flags);
    fprintf(out, " \\\n        '%s'\n    ;;\n", operands_of(command));
}

void zsh_completion(FILE *out) {
    fputs("#compdef tare\n\nlocal -a names=(\n", out);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(out, "    '%s:", (*command)->name);
        put_quoted(out, (*command)->summary);
        fputs("'\n", out);
    }
    fputs(")\n\nif ((CURRENT == 2)); then\n    _describe command names\n    return\nfi\n\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        put_command(out, *command);
    fputs("esac\n", out);
}
