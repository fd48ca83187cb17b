// `tare report --json`, as docs/json.md describes it.
#ifndef TARE_VIEW_JSON_REPORT_H
#define TARE_VIEW_JSON_REPORT_H

#include "view/text/report.h"

// What to add to the usual members.
struct json_extras {
    bool tree, bottom_up;
    const char *callers, *callees, *source, *disassemble; // patterns
    uint64_t slowest; // if not 0, just that many slow calls, each with its tree
};

void print_json_report(const struct report *report, struct json_extras extras);

#endif
