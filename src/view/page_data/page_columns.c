#include "view/page_data/page_columns.h"

#include "view/json/values.h"

#include <ctype.h>
#include <string.h>

metric_set page_metrics_of(const struct analysis *analysis) {
    metric_set metrics = TIME_METRICS;
    if (profile_has_metric(analysis->profile, METRIC_CALLS))
        metrics |= METRIC_BIT(METRIC_CALLS);
    for (enum metric metric = FIRST_SPARSE_METRIC; metric < METRICS; metric++)
        if (profile_has_metric(analysis->profile, metric))
            metrics |= METRIC_BIT(metric);
    return metrics;
}

static json_t *description_of(enum metric metric) {
    const struct metric_description *description = &metric_descriptions[metric];
    char *label = text_of("%s", metric == METRIC_CPU    ? "On CPU"
                                : metric == METRIC_TIME ? "Elapsed"
                                                        : metric_names[metric]);
    label[0] = (char)toupper(label[0]);
    for (char *dash = label; (dash = strchr(dash, '-'));)
        *dash = ' ';
    json_t *row = json_pack("{ss ss ss ss}", "key", metric_names[metric], "label", label, "title",
                            description->title, "unit", metric_unit_names[description->unit]);
    free(label);
    return row;
}

json_t *page_metric_list(const enum metric *times, size_t count, metric_set metrics) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, description_of(times[i]));
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (metrics & METRIC_BIT(metric) &&
            (metric == METRIC_CALLS || metric >= FIRST_SPARSE_METRIC))
            json_array_append_new(list, description_of(metric));
    return list;
}

json_t *page_list_at(json_t *object, const char *key) {
    json_t *list = json_array();
    json_object_set_new(object, key, list);
    return list;
}

void page_append_index(json_t *list, uint32_t index) {
    json_array_append_new(list, json_integer((int32_t)index));
}

struct page_columns page_columns_in(json_t *object, const char *prefix, metric_set metrics) {
    struct page_columns columns = {0};
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (!(metrics & METRIC_BIT(metric)))
            continue;
        char *key = text_of("%s%s", prefix, metric_names[metric]);
        columns.lists[metric] = page_list_at(object, key);
        free(key);
    }
    return columns;
}

struct page_columns page_columns_at(json_t *parent, const char *key, metric_set metrics) {
    json_t *object = json_object();
    json_object_set_new(parent, key, object);
    return page_columns_in(object, "", metrics);
}

void page_columns_append(const struct page_columns *columns, const uint64_t figures[METRICS]) {
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (columns->lists[metric])
            json_array_append_new(columns->lists[metric], json_unsigned(figures[metric]));
}

void page_set_figures(json_t *object, const char *prefix, metric_set metrics,
                      const uint64_t figures[METRICS]) {
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (!(metrics & METRIC_BIT(metric)))
            continue;
        char *key = text_of("%s%s", prefix, metric_names[metric]);
        json_set_number(object, key, figures[metric]);
        free(key);
    }
}
