#include "cli/help.h"
#include "cli/options.h"
#include "manual/manual.h"

// Writes text so that roff shows it as it is, with `newline` for each line break.
static void put_escaped(FILE *out, const char *text, const char *newline) {
    static const char *const escapes[UCHAR_MAX + 1] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['`'] = "\\(ga", ['~'] = "\\(ti"};
    for (const char *at = text; *at; at++) {
        const char *escape = *at == '\n' ? newline : escapes[(unsigned char)*at];
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", out);
        if (escape)
            fputs(escape, out);
        else
            fputc(*at, out);
    }
}

static void put_paragraphs(FILE *out, const char *text) {
    put_escaped(out, text, "\n.PP\n");
    fputc('\n', out);
}

static void put_heading(FILE *out, const char *name, const char *summary) {
    fprintf(out, ".TH TARE%s%s 1 \"\" \"tare " TARE_VERSION "\"\n", *name ? "-" : "", name);
    fprintf(out, ".SH NAME\ntare%s%s \\- ", *name ? "\\-" : "", name);
    put_paragraphs(out, summary);
}

static void put_flag(FILE *out, const struct flag *flag) {
    fputs(".TP\n", out);
    if (flag->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", out);
    put_escaped(out, flag->name, "");
    if (!flag->on)
        fprintf(out, " \\fI%s", help_value(flag));
    fputs("\\fR\n", out);
    char *text = help_text(flag);
    put_paragraphs(out, text);
    free(text);
}

void man_command(FILE *out, const struct command *command) {
    put_heading(out, command->name, command->summary);
    char *usage = help_usage(command);
    fprintf(out, ".SH SYNOPSIS\n.B tare %s\n", command->name);
    put_paragraphs(out, usage);
    free(usage);
    if (command->description) {
        fputs(".SH DESCRIPTION\n", out);
        put_paragraphs(out, command->description);
    }
    fputs(".SH OPTIONS\n", out);
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags)
        put_flag(out, *flag);
    VEC_FREE(flags);
    fputs(".SH EXAMPLES\n.EX\n", out);
    put_escaped(out, command->example, "\n");
    fputs("\n.EE\n.SH SEE ALSO\n.BR tare (1)\n", out);
}

static void put_environment(FILE *out) {
    static const char *const variables[][2] = {
        {"COLUMNS", "The width that tables are fitted to, in place of the terminal's."},
        {"NO_COLOR", "Turns colour off, unless it is empty."},
        {"XDG_CACHE_HOME", "Plans of where probes go are kept in its folder tare, or without it in "
                           "~/.cache/tare. They may be deleted at any time."},
        {"DEBUGINFOD_URLS", "Servers to ask for debug symbols. Without it, tare uses no network."},
        {"TMPDIR", "Where 'tare compare' keeps its profiles while it runs."},
        {"TARE_OUTPUT", "A program linked with libtare writes a profile to this file as it exits."},
        {"TARE_STATS", "Such a program appends a line of JSON to this file as it exits."},
    };
    fputs(".SH ENVIRONMENT\n", out);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        fprintf(out, ".TP\n.B %s\n", variables[i][0]);
        put_paragraphs(out, variables[i][1]);
    }
}

void man_overview(FILE *out) {
    put_heading(out, "", "profile an unmodified program");
    fputs(".SH SYNOPSIS\n.B tare\nCOMMAND [OPTION...] [ARGUMENT...]\n.SH DESCRIPTION\n", out);
    put_paragraphs(out, help_introduction);
    fputs(".SH COMMANDS\n", out);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(out, ".TP\n.BR tare\\-%s (1)\n", (*command)->name);
        put_paragraphs(out, (*command)->summary);
    }
    put_environment(out);
    fputs(".SH EXIT STATUS\n", out);
    put_paragraphs(out, "run and boot exit with the program's status; or "
                        "with 125 if tare itself fails, 126 if the program cannot be run, and 127 "
                        "if it is not found.\n"
                        "The others exit with 0 on success, 1 if a limit that you set was passed, "
                        "and 2 for bad usage or input.");
}
