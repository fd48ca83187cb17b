// Figures as the page takes them: a list for each metric.
#ifndef TARE_VIEW_PAGE_DATA_PAGE_COLUMNS_H
#define TARE_VIEW_PAGE_DATA_PAGE_COLUMNS_H

#include "profile/analysis.h"

#include <jansson.h>

// A bit for each metric.
typedef uint32_t metric_set;

#define METRIC_BIT(metric) ((metric_set)1 << (metric))
#define TIME_METRICS (METRIC_BIT(METRIC_TIME) | METRIC_BIT(METRIC_CPU) | METRIC_BIT(METRIC_WAITING))

// The times, and what else the profile recorded.
metric_set page_metrics_of(const struct analysis *analysis);

// The page's list of metrics: these times, then calls and the sparse ones among `metrics`.
json_t *page_metric_list(const enum metric *times, size_t count, metric_set metrics);

struct page_columns {
    json_t *lists[METRICS]; // NULL for a metric that is left out
};

// Adds empty lists to an object, each under its metric's name after `prefix`.
struct page_columns page_columns_in(json_t *object, const char *prefix, metric_set metrics);

// The same in a new object, which becomes a member of `parent`.
struct page_columns page_columns_at(json_t *parent, const char *key, metric_set metrics);

void page_columns_append(const struct page_columns *columns, const uint64_t figures[METRICS]);

// Sets one number for each metric.
void page_set_figures(json_t *object, const char *prefix, metric_set metrics,
                      const uint64_t figures[METRICS]);

// Adds an empty list to an object.
json_t *page_list_at(json_t *object, const char *key);

// NONE becomes -1.
void page_append_index(json_t *list, uint32_t index);

#endif
