#include "view/json/paths.h"
#include "view/json/values.h"
#include "view/locks/groups.h"
#include "view/locks/locks.h"

static void set_paths(json_t *lock, const char *key, const struct analysis *analysis,
                      const lock_paths_t *paths) {
    json_object_set_new(lock, key, json_array());
    VEC_EACH (path, *paths) {
        json_t *row = json_add_row(lock, key);
        json_set_path(row, analysis, path->node);
        json_set_number(row, "ns", path->ns);
    }
}

void add_locks_json(json_t *root, const struct analysis *analysis) {
    if (!profile_has_metric(analysis->profile, METRIC_LOCK_WAIT))
        return;
    lock_groups_t locks = lock_groups_of(analysis);
    json_object_set_new(root, "locks", json_array());
    VEC_EACH (lock, locks) {
        json_t *row = json_add_row(root, "locks");
        json_set_text(row, "name", lock->name);
        json_set_text(row, "kind", lock_kind_names[lock->kind]);
        json_set_number(row, "count", lock->count);
        json_set_number(row, "acquisitions", lock->acquisitions);
        if (lock_is_futex(lock->kind))
            json_object_set_new(row, "uncounted", json_true());
        json_set_number(row, "contended", lock->contended);
        json_set_number(row, "wait_ns", lock->wait_ns);
        set_paths(row, "waiters", analysis, &lock->waiters);
        set_paths(row, "holders", analysis, &lock->holders);
    }
    lock_groups_free(&locks);
}
