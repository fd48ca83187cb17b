// The listings of 9front's prof. `analysis` names the tree's functions.
#ifndef TARE_VIEW_TEXT_PROF_H
#define TARE_VIEW_TEXT_PROF_H

#include "profile/plan9/tree.h"

#include <stdio.h>

struct prof {
    FILE *out;
    const struct plan9_tree *tree;
    const struct analysis *analysis;
};

void prof_print_flat(const struct prof *prof);

// Without `expand`, what a function calls once it has re-entered itself is shown as "...".
void prof_print_tree(const struct prof *prof, bool expand, size_t tabstop);

// The nodes as they stand in the file.
void prof_print_raw(const struct prof *prof);

#endif
