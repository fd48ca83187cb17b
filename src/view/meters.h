// The meters as text tables and as JSON. libtare prints these too, so they use only libc.
#ifndef TARE_VIEW_METERS_H
#define TARE_VIEW_METERS_H

#include "model/model.h"
#include "view/text/table.h"

#include <tare.h>

struct meter_view {
    struct screen *screen;
    const struct profile *profile;
    size_t limit;       // rows in a table, or 0 for all
    bool system_shares; // of all threads' time, where they are usually of the row's own
};

// `groups` holds tare.h's bits.
void print_meters(const struct meter_view *view, unsigned groups);

void print_declared_states(const struct meter_view *view);
void print_kernel_states(const struct meter_view *view);

struct summary_figure {
    const char *name;
    uint64_t value;
};

// What JSON says of a distribution.
struct distribution_summary {
    struct summary_figure figures[8];
};

struct distribution_summary distribution_summary(const struct histogram *values);

// The threads and the meters, as further members of a JSON object.
void print_meters_json(FILE *out, const struct profile *profile);

// A whole object on one line, about a profile of one process.
void print_meters_line(FILE *out, const struct profile *profile, unsigned groups);

#endif
