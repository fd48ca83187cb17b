// A subcommand declares itself once. Parsing, --help, manual pages and completions follow from it.
//
//     static bool quiet;
//     static const struct flag flags[] = {
//         {"quiet", 'q', .help = "print only errors", .on = &quiet},
//         {.group = filter_flags},
//         {0},
//     };
//     const struct command run_command = {.name = "run", .flags = flags, .run = run, ...};
#ifndef TARE_CLI_COMMAND_H
#define TARE_CLI_COMMAND_H

#include "base/vec.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    EXIT_OVER_LIMIT = 1, // a limit that the user set was passed
    EXIT_USAGE = 2,      // bad usage or input
    EXIT_LAUNCH = 125,   // tare's own failure, where other statuses are the program's
};

enum { ANY_NUMBER = INT_MAX };

struct texts {
    const char **items;
    size_t count, capacity;
};

// One option. It sets exactly one destination, whose initial value is its default.
struct flag {
    const char *name;  // without the dashes
    char letter;       // or 0
    const char *value; // what help calls its value; FILE and OUT are completed as files
    const char *help;  // lower case, with no full stop

    bool *on;
    const char **text;
    struct texts *texts; // repeatable; freed once the command has run
    uint64_t *number;    // whole
    double *real;
    unsigned *choice; // an index into `choices`

    const char *const *choices; // ends with NULL
    double least, most;         // bounds on `number` and `real`; a `most` of 0 means none
    bool required;

    const struct flag *group; // in place of all the above: a table that commands share
};

struct command {
    const char *name;
    const char *summary;      // one line, in lower case, with no full stop
    const char *operands;     // as in "[FILE]"
    const char *description;  // sentences, which help wraps; \n starts a paragraph
    const char *example;      // one command a line
    const struct flag *flags; // ends with {0}
    int least_operands, most_operands;
    bool launches; // its operands are a program: options end at the first, and misuse exits 125
    int (*run)(int count, char **operands); // `operands` ends with NULL; returns the exit status
};

// Every command, in the order of the help, then NULL.
extern const struct command *const commands[];

// Prints "tare: TEXT" as one line on standard error, and returns `status`.
__attribute__((format(printf, 2, 3))) int complain(int status, const char *format, ...);

#endif
