// The locks' sections of the report. Each adds nothing for a recording without --locks.
#ifndef TARE_VIEW_LOCKS_LOCKS_H
#define TARE_VIEW_LOCKS_LOCKS_H

#include "view/text/report.h"

#include <jansson.h>

// A table of `limit` locks, then who waited for the worst of them, and who held them.
void print_locks(struct report *report, size_t limit);

void add_locks_json(json_t *root, const struct analysis *analysis);

#endif
