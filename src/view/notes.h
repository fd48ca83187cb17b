// What a reader must know to trust the figures: all that was skipped, lost or estimated.
#ifndef TARE_VIEW_NOTES_H
#define TARE_VIEW_NOTES_H

#include "view/text/report.h"

// Sentences, not yet made printable.
typedef VEC(char *) notes_t;

#define NOTE(notes, ...) VEC_PUSH(*(notes), text_of(__VA_ARGS__))

notes_t notes_of(const struct report *report);
void notes_free(notes_t *notes);

#endif
