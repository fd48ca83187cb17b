// The cells that the report's tables share.
#ifndef TARE_VIEW_TEXT_CELLS_H
#define TARE_VIEW_TEXT_CELLS_H

#include "view/text/report.h"

// These are to be freed. A label is short unless the reader asked for full names.
char *function_label(const struct report *report, uint32_t function);
char *marked_function_label(struct report *report, uint32_t function);
char *path_label(const struct report *report, uint32_t node);
char *source_label(const char *file, uint32_t line);

// Adds a label and frees it.
void cell_label(struct table *table, enum style style, char *label);

// In one unit throughout a report, so that figures can be compared by eye.
void cell_time(const struct report *report, struct table *table, uint64_t ns);

// A figure of a metric, in its unit.
struct word metric_text(enum metric metric, uint64_t value);

// These show a figure of the report's metric.
void cell_figure(const struct report *report, struct table *table, uint64_t value);
void cell_figure_per_call(const struct report *report, struct table *table, uint64_t value,
                          uint64_t calls);
const char *figure_mark(struct report *report, uint64_t value);

// Blank where the profile has too little waiting to be worth a column.
void cell_waiting(const struct report *report, struct table *table, uint64_t ns);

// `function` may be NONE.
void cell_calls(struct report *report, struct table *table, uint64_t calls, uint32_t function);
void cell_cost_calls(struct report *report, struct table *table, const struct cost *cost,
                     uint32_t function);
void cell_per_call(struct table *table, uint64_t ns, uint64_t calls);

// Two cells: a percentage and its bar.
void cells_share(struct table *table, const char *mark, uint64_t part, uint64_t all);

// The mark for a figure that rests on too few samples, or "": by their number, or by its time on a
// CPU.
const char *samples_mark(struct report *report, double samples);
const char *doubt_mark(struct report *report, uint64_t cpu_ns);

bool waiting_matters(const struct analysis *analysis);

#endif
