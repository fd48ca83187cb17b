// How every command opens a profile, so that the filters mean the same in all of them.
#ifndef TARE_CLI_INPUT_H
#define TARE_CLI_INPUT_H

#include "cli/command.h"
#include "profile/analysis.h"

// Groups of options: the filters, and for a command that reads saved files, those and --program.
extern const struct flag filter_flags[], file_flags[];

// The choices of --metric in diff and compare, which call the first one "time".
extern const char *const comparison_metric_names[METRICS + 1];

// --source-map, and the folders that it was given.
extern const struct flag source_flags[];
struct patterns source_folders(void);

// It must stay where it was opened.
struct input {
    const char *path;
    struct profile profile;
    struct analysis analysis;
};

// Reads, filters and analyses a profile; NULL names the default one. On failure it has complained,
// and there is nothing to close.
bool input_open(struct input *input, const char *path);

// The same, and much quicker for a large profile, where no calls by path will be shown.
bool input_open_condensed(struct input *input, const char *path);

// The same without complaining, and its second half, for a profile that is already there.
bool input_read(struct input *input, const char *path, struct error *error);
bool input_analyse(struct input *input, struct error *error);

// Complains unless the metric was recorded.
bool input_has_metric(const struct input *input, enum metric metric);

void input_close(struct input *input);

#endif
