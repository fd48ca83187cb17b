#ifndef TARE_VIEW_JSON_SLOW_CALL_H
#define TARE_VIEW_JSON_SLOW_CALL_H

#include "profile/groups.h"
#include "view/json/values.h"

// Trees are large, so a report stops giving them after about this many rows.
enum { MOST_CALL_TREE_ROWS = 50000 };

// Adds whatever was kept of the inside of one of slow_calls_of's. Its tree's rows are taken from
// `rows_left`, and it has none once that is 0.
void json_set_call_detail(json_t *row, const struct analysis *analysis,
                          const struct slow_call *call, size_t *rows_left);

#endif
