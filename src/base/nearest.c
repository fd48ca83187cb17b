#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_TYPED = 255, SHORTEST_PART = 3 };

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours, whatever the case.
static size_t edits(const char *typed, size_t length, const char *name) {
    size_t rows[3][LONGEST_TYPED + 1], i = 0;
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (; name[i]; i++) {
        size_t *row = rows[(i + 1) % 3], *last = rows[i % 3], *older = rows[(i + 2) % 3];
        row[0] = i + 1;
        for (size_t j = 0; j < length; j++) {
            size_t best = MIN(MIN(row[j], last[j + 1]) + 1, last[j] + !same(name[i], typed[j]));
            if (i && j && same(name[i], typed[j - 1]) && same(name[i - 1], typed[j]))
                best = MIN(best, older[j - 1] + 1);
            row[j + 1] = best;
        }
    }
    return rows[i % 3][length];
}

// A slip of the fingers is nearer than any name that merely contains what was typed.
static size_t distance(const char *typed, const char *name) {
    size_t length = strlen(typed), name_length = strlen(name), allowed = (length + 2) / 3;
    if (length <= LONGEST_TYPED && name_length <= length + allowed) {
        size_t count = edits(typed, length, name);
        if (count <= allowed)
            return count;
    }
    return length >= SHORTEST_PART && strcasestr(name, typed) ? name_length : SIZE_MAX;
}

void nearest_offer(struct nearest *nearest, const char *candidate) {
    size_t found = distance(nearest->typed, candidate);
    if (found < (nearest->name ? nearest->distance : SIZE_MAX)) {
        nearest->name = candidate;
        nearest->distance = found;
    }
}
