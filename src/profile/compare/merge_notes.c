#include "profile/compare/merge.h"

#include <ctype.h>
#include <string.h>

static size_t unit_length(const char *text) {
    static const char *const units[] = {" ns", " µs", " ms", " s", " B", " kB", " MB", " GB"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t length = strlen(units[i]);
        if (!strncmp(text, units[i], length) && !isalpha((unsigned char)text[length]))
            return length;
    }
    return 0;
}

// Equal for notes that differ only in figures and pids. Digits within a name still count.
static uint64_t wording_key(const char *note) {
    uint64_t key = HASH_START;
    for (const char *at = note; *at;) {
        if (isdigit((unsigned char)*at) && (at == note || strchr(" (", at[-1]))) {
            at += strspn(at, "0123456789.,");
            at += unit_length(at);
        } else {
            key = hash_bytes(key, at++, 1);
        }
    }
    return key;
}

static void count_repeat(struct profile *sum, struct merged_note *note) {
    note->others++;
    char *text = text_of("%s (Likewise, with other numbers, in %zu more input%s.)", note->first,
                         note->others, note->others == 1 ? "" : "s");
    sum->notes.items[note->row] = profile_text(sum, text);
    free(text);
}

void merge_notes(struct merger *merger, const struct profile *input) {
    struct profile *sum = &merger->sum;
    size_t this_input = sum->sources.count;
    VEC_EACH (text, input->notes) {
        uint32_t *slot = map_at(&merger->note_index, wording_key(*text), 0);
        struct merged_note *note = *slot == NONE ? NULL : &merger->notes.items[*slot];
        if (!note) {
            const char *first = profile_text(sum, *text);
            size_t row = VEC_PUSH(sum->notes, first);
            *slot =
                (uint32_t)VEC_PUSH(merger->notes, (struct merged_note){first, row, 0, this_input});
        } else if (note->last_input == this_input && !note->others) {
            profile_note(sum, "%s", *text); // about something else in the same run
        } else if (note->last_input != this_input && strcmp(note->first, *text) != 0) {
            note->last_input = this_input;
            count_repeat(sum, note);
        }
    }
}
