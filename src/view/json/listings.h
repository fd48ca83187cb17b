// The members `source` and `disassembly` of `tare report --json`.
#ifndef TARE_VIEW_JSON_LISTINGS_H
#define TARE_VIEW_JSON_LISTINGS_H

#include "view/json/values.h"
#include "view/text/report.h"

json_t *source_json(const struct report *report, const char *pattern);
json_t *disassembly_json(const struct report *report, const char *pattern);

#endif
