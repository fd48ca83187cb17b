// The formats that other programs read. Each has a file of its own in this folder.
#ifndef TARE_VIEW_EXPORT_EXPORT_H
#define TARE_VIEW_EXPORT_EXPORT_H

#include "profile/compare/diff.h"
#include "profile/stacks.h"
#include "view/notes.h"

#include <stdio.h>

struct export {
    const struct analysis *analysis;
    FILE *out;
    const struct diff *diff; // for html: the comparison to show in its place, or NULL
    enum metric weight;      // where a format has room for one figure, or shows one first
    bool demangled;
    struct stack_history
        *history;       // where set, stacks hold only what they gained since it last saw them
    const char *source; // for html: the functions whose source text goes into the page, or NULL
    struct patterns source_folders;
    notes_t warnings; // what the format had no room for
};

struct export_format {
    bool binary;
    // Why it has nothing to show of this profile, or NULL. May be NULL itself.
    const char *(*lacks)(const struct export *export);
    void (*write)(struct export *export);
};

extern const struct export_format folded_format, pprof_format, callgrind_format, speedscope_format,
    chrome_format, prometheus_format, plan9_format, html_format;

// The `lacks` of the formats that show only the call tree.
const char *export_lacks_calls(const struct export *export);

// The report's notes on what was skipped, lost or estimated.
notes_t export_notes(const struct analysis *analysis);

// The stacks, with a warning where any was shortened. For VEC_FREE.
stacks_t export_stacks(struct export *export, enum stack_split split);

uint64_t export_weight(const struct export *export, const struct stack *stack);

// The name of a frame (see stacks.h), still raw.
const char *export_name(const struct export *export, uint32_t frame);

// As in "scheduler 2", with its process where the profile has several. Raw, and to be freed.
char *export_thread_name(const struct profile *profile, uint32_t thread);

// Writes a raw string as a JSON string.
void export_json_text(FILE *out, const char *raw);

#endif
