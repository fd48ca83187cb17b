// What `run`, `attach` and `boot` print when they end. `path` is where the profile was saved.
#ifndef TARE_VIEW_TEXT_SUMMARY_H
#define TARE_VIEW_TEXT_SUMMARY_H

#include "model/model.h"

#include <stdio.h>

void report_summary(FILE *out, const struct profile *profile, const char *path);

// The waterfall, then the first `limit` functions, or all for 0. Ascending is Erlang's listing.
void report_startup(FILE *out, const struct profile *profile, const char *path, size_t limit,
                    bool ascending);

#endif
