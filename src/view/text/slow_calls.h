#ifndef TARE_VIEW_TEXT_SLOW_CALLS_H
#define TARE_VIEW_TEXT_SLOW_CALLS_H

#include "view/text/report.h"

// The inside of that many of the slowest calls, each beside a typical call.
void print_inside_slowest(struct report *report, size_t count);

// Its value as a program would write it; raw, and to be freed.
char *argument_text(const struct call_argument *argument);

#endif
