// One line a stack, as flamegraph.pl reads it.
#include "view/escape.h"
#include "view/export/export.h"

#include <inttypes.h>
#include <string.h>

// The format cannot quote a semicolon, which Rust's array types have.
static char *folded_name(const char *raw) {
    char *name = text_printable(raw);
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    return name;
}

static void write_folded(struct export *export) {
    size_t frames_known = frame_count(export->analysis);
    char **names = zeroed(frames_known, sizeof *names);
    for (uint32_t frame = 0; frame < frames_known; frame++)
        names[frame] = folded_name(export_name(export, frame));

    stacks_t stacks = export_stacks(export, STACKS_SUMMED);
    VEC_EACH (stack, stacks) {
        if (!export_weight(export, stack))
            continue;
        uint32_t frames[STACK_MOST_FRAMES];
        size_t count = stack_frames(export->analysis, stack, frames);
        for (size_t i = 0; i < count; i++) {
            fputs(names[frames[i]], export->out);
            putc(i + 1 < count ? ';' : ' ', export->out);
        }
        fprintf(export->out, "%" PRIu64 "\n", export_weight(export, stack));
    }
    VEC_FREE(stacks);
    while (frames_known)
        free(names[--frames_known]);
    free(names);
}

const struct export_format folded_format = {.lacks = export_lacks_calls, .write = write_folded};
