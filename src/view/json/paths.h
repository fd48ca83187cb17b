// A call path as JSON.
#ifndef TARE_VIEW_JSON_PATHS_H
#define TARE_VIEW_JSON_PATHS_H

#include "profile/analysis.h"

#include <jansson.h>

// Sets "path" to the names that lead to a node of the tree.
void json_set_path(json_t *row, const struct analysis *analysis, uint32_t node);

#endif
