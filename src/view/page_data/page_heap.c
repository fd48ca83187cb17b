// What --heap and --locks record besides the metrics of each path.
#include "view/heap/figures.h"
#include "view/locks/groups.h"
#include "view/page_data/page_data.h"

enum { MOST_LOCKS = 200, MOST_PATHS = 20 };

static json_t *sizes_of(const struct analysis *analysis) {
    struct heap_sizes sizes[SIZE_CLASSES];
    json_t *list = json_array();
    if (!heap_sizes_of(analysis, sizes))
        return list;
    for (uint32_t i = 0; i < SIZE_CLASSES; i++)
        if (sizes[i].allocations)
            json_array_append_new(list,
                                  json_pack("[ioo]", (int)i, json_unsigned(sizes[i].allocations),
                                            json_unsigned(sizes[i].bytes)));
    return list;
}

json_t *page_heap(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    if (!has_heap(analysis))
        return json_null();
    json_t *points = PAGE_LIST(point, profile->heap.timeline,
                               json_pack("[ioo]", (int)point->process, json_unsigned(point->ns),
                                         json_unsigned(point->bytes)));
    heap_mappings_t mappings = heap_mappings_of(analysis);
    mappings.count = rows_within(mappings.count, MOST_PATHS);
    json_t *mapped = PAGE_LIST(
        mapping, mappings,
        json_pack("[oo]", page_path(analysis, mapping->node), json_unsigned(mapping->bytes)));
    VEC_FREE(mappings);
    return json_pack("{sb so so so}", "ended", profile->complete, "sizes", sizes_of(analysis),
                     "points", points, "mappings", mapped);
}

static json_t *paths_of(const struct analysis *analysis, lock_paths_t paths) {
    paths.count = rows_within(paths.count, MOST_PATHS);
    return PAGE_LIST(path, paths,
                     json_pack("[oo]", page_path(analysis, path->node), json_unsigned(path->ns)));
}

static json_t *lock_of(const struct analysis *analysis, const struct lock_group *lock) {
    json_t *row = json_pack(
        "{so ss so so}", "name", page_text(lock->name), "kind", lock_kind_names[lock->kind],
        "waiters", paths_of(analysis, lock->waiters), "holders", paths_of(analysis, lock->holders));
    json_set_number(row, "count", lock->count);
    if (!lock_is_futex(lock->kind))
        json_set_number(row, "acquisitions", lock->acquisitions);
    json_set_number(row, "contended", lock->contended);
    json_set_number(row, "wait_ns", lock->wait_ns);
    return row;
}

json_t *page_locks(const struct analysis *analysis) {
    if (!profile_has_metric(analysis->profile, METRIC_LOCK_WAIT))
        return json_null();
    lock_groups_t locks = lock_groups_of(analysis), first = locks;
    first.count = rows_within(locks.count, MOST_LOCKS);
    json_t *all = json_pack("{so so}", "count", json_unsigned(locks.count), "worst",
                            PAGE_LIST(lock, first, lock_of(analysis, lock)));
    lock_groups_free(&locks);
    return all;
}
