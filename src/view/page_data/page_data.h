// What the HTML page is given. src/view/page/types.d.ts describes it.
#ifndef TARE_VIEW_PAGE_DATA_PAGE_DATA_H
#define TARE_VIEW_PAGE_DATA_PAGE_DATA_H

#include "view/export/export.h"
#include "view/json/values.h"
#include "view/page_data/page_columns.h"

json_t *page_data(const struct export *export);
json_t *page_diff(const struct diff *diff);

// The parts that those share.
json_t *page_run(const struct analysis *analysis);
json_t *page_function(const struct analysis *analysis, uint32_t frame, bool demangled);

// The parts of one profile's page.
void page_add_tree(json_t *page, const struct analysis *analysis, metric_set metrics);
json_t *page_lines(const struct export *export);
json_t *page_heap(const struct analysis *analysis);  // null where it was not recorded
json_t *page_locks(const struct analysis *analysis); // likewise
json_t *page_slowest(const struct analysis *analysis);
json_t *page_threads(const struct profile *profile);
json_t *page_meters(const struct export *export);

// The frames that lead to a node of the tree, outermost first.
json_t *page_path(const struct analysis *analysis, uint32_t node);

// A raw string, or NULL, as printable text.
json_t *page_text(const char *raw);

// The same, and frees the string.
json_t *page_text_owned(char *raw);

// An array with one value for each item of a VEC.
#define PAGE_LIST(item, vec, ...)                                                                  \
    ({                                                                                             \
        json_t *list_ = json_array();                                                              \
        VEC_EACH (item, vec)                                                                       \
            json_array_append_new(list_, __VA_ARGS__);                                             \
        list_;                                                                                     \
    })

#endif
