#include "cli/help.h"
#include "cli/options.h"

#include <errno.h>
#include <string.h>

static int run_command_line(const struct command *command, char **words) {
    struct arguments arguments = {0};
    struct error error;
    int status = 0;
    if (!arguments_parse(&arguments, command, words, &error))
        status = complain(command->launches ? EXIT_LAUNCH : EXIT_USAGE, "%s", error.text);
    else if (arguments.help)
        help_print(command);
    else
        status = command->run((int)arguments.operands.count, arguments.operands.items);
    arguments_free(&arguments, command);
    return status;
}

static int dispatch(const char *name, char **words) {
    if (!strcmp(name, "--version")) {
        puts("tare " TARE_VERSION);
        return 0;
    }
    bool wants_help = !strcmp(name, "--help") || !strcmp(name, "-h");
    struct error error;
    const struct command *command = command_named(wants_help ? "help" : name, &error);
    return command ? run_command_line(command, words) : complain(EXIT_USAGE, "%s", error.text);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    int status = dispatch(argv[1], argv + 2);
    if ((fflush(stdout) || ferror(stdout)) && status != EXIT_USAGE)
        return complain(EXIT_USAGE, "cannot write to standard output: %s", strerror(errno));
    return status;
}
