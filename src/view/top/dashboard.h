// One frame of `tare top`, as text.
#ifndef TARE_VIEW_TOP_DASHBOARD_H
#define TARE_VIEW_TOP_DASHBOARD_H

#include "profile/compare/heap_growth.h"
#include "view/text/report.h"

enum pane { PANE_ALL, PANE_THREADS, PANE_METERS, PANES };

struct dashboard {
    struct report report; // its analysis covers one interval
    uint64_t interval_ns;
    const uint64_t *calls_so_far; // by function
    struct heap_growth growth;
    const char *status; // such as "paused"
    enum pane pane;
    char filter[64];  // a part of a name
    char *opened;     // the symbol whose callers and callees are shown, or NULL
    size_t selected;  // a rank among the functions
    size_t height;    // the lines that it may take, or 0 for any number
    size_t highlight; // set by printing: the selected function's line, or 0
};

void print_dashboard(struct dashboard *dashboard);

// The selected function's symbol, or NULL.
const char *selected_symbol(struct dashboard *dashboard);

#endif
