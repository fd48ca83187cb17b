// What changed between two profiles.
#ifndef TARE_VIEW_TEXT_DIFF_H
#define TARE_VIEW_TEXT_DIFF_H

#include "profile/compare/diff.h"
#include "view/notes.h"

// A limit of 0 shows every row.
void print_diff_totals(struct screen *screen, const struct diff *diff);
void print_diff_functions(struct screen *screen, const struct diff *diff, size_t limit);
void print_diff_json(FILE *out, const struct diff *diff, size_t limit);

// What a reader must know to trust it.
notes_t diff_notes(const struct diff *diff);

// As in "+12.5%", and empty where there was nothing before.
struct word growth_text(double old, double new);

#endif
