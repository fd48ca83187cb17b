#include "base/arithmetic.h"
#include "view/locks/groups.h"
#include "view/locks/locks.h"
#include "view/text/cells.h"

#include <string.h>

enum { MOST_EXPLAINED = 3, MOST_PATHS = 4, SMALLEST_SHARE = 100, SMALLEST_UNKNOWN = 20 };

static void add_lock(struct table *table, const struct lock_group *lock, uint64_t all_ns) {
    cells_share(table, "", lock->wait_ns, all_ns);
    table_word(table, duration_text((double)lock->wait_ns));
    table_word(table, count_text(lock->contended));
    if (lock_is_futex(lock->kind))
        table_cell(table, STYLE_DIM, "?");
    else
        table_word(table, count_text(lock->acquisitions));
    if (lock->count > 1)
        table_cell(table, STYLE_PLAIN, "%s × %s", count_text(lock->count).text,
                   lock_kind_names[lock->kind]);
    else
        table_cell(table, STYLE_PLAIN, "%s", lock_kind_names[lock->kind]);
    table_cell(table, STYLE_PLAIN, "%s", lock->name);
}

static void add_path(struct table *table, const char *role, uint64_t ns, uint64_t all_ns,
                     char *path) {
    table_cell(table, STYLE_BOLD, "%s", role);
    cells_share(table, "", ns, all_ns > ns ? all_ns : ns);
    table_word(table, duration_text((double)ns));
    cell_label(table, STYLE_PLAIN, path);
}

// Returns the time of all the paths.
static uint64_t add_paths(struct report *report, struct table *table, const char *role,
                          const lock_paths_t *paths, uint64_t all_ns, size_t limit) {
    uint64_t sum = 0, rest = 0;
    size_t shown = rows_within(paths->count, limit ? MOST_PATHS : 0);
    for (size_t i = 0; i < paths->count; i++) {
        const struct lock_path *path = &paths->items[i];
        sum += path->ns;
        if (i < shown)
            add_path(table, i ? "" : role, path->ns, all_ns, path_label(report, path->node));
        else
            rest += path->ns;
    }
    if (rest)
        add_path(
            table, "", rest, all_ns,
            text_of("[%s]", counted_text(paths->count - shown, "more path", "more paths").text));
    return sum;
}

static const char *last_step(const char *path) {
    for (const char *step; (step = strstr(path, PATH_STEP));)
        path = step + strlen(PATH_STEP);
    return path;
}

static void explain(struct report *report, const struct lock_group *lock, size_t limit) {
    static const struct column columns[] = {
        {"", .left = true},
        {.title = "share"},
        {"", .left = true, .optional = 1},
        {.title = "waiting"},
        {"call path", .left = true, .shrinks = true},
    };
    const char *role = lock_is_semaphore(lock->kind) ? "posted by"
                       : lock->kind == LOCK_FUTEX    ? "woken by"
                                                     : "held by";
    struct table table = TABLE_OF(columns);
    uint64_t known = add_paths(report, &table, role, &lock->holders, lock->wait_ns, limit);
    if (excess(lock->wait_ns, known) > lock->wait_ns / SMALLEST_UNKNOWN)
        add_path(&table, known ? "" : role, lock->wait_ns - known, lock->wait_ns,
                 text_of("[not seen, or filtered out]"));
    add_paths(report, &table, "waiters", &lock->waiters, lock->wait_ns, limit);
    char *title = text_of("Waiting for %s%s", lock->is_static ? "" : "those first used by ",
                          last_step(lock->name));
    print_heading(&report->screen, title, NULL);
    table_print(&table, &report->screen);
    free(title);
}

static void print_group(struct report *report, const struct lock_group *locks, size_t count,
                        size_t limit) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 3},
        {.title = "waiting"},
        {.title = "contended"},
        {"acquisitions", .optional = 1},
        {"kind", .left = true, .optional = 2},
        {"name, or first use", .left = true, .shrinks = true},
    };
    uint64_t all_ns = 0;
    for (size_t i = 0; i < count; i++)
        all_ns += locks[i].wait_ns;
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < count && (!limit || i < limit); i++)
        add_lock(&table, &locks[i], all_ns);
    table_print(&table, &report->screen);
    print_rows_left(&report->screen, count, limit);
    for (size_t i = 0; i < count && (!limit || (i < limit && i < MOST_EXPLAINED)); i++)
        if (locks[i].wait_ns > (limit ? all_ns / SMALLEST_SHARE : 0))
            explain(report, &locks[i], limit);
}

// Semaphores stand apart, since idle threads wait on them for longer than anybody does for a lock.
void print_locks(struct report *report, size_t limit) {
    if (!profile_has_metric(report->analysis->profile, METRIC_LOCK_WAIT))
        return;
    lock_groups_t all = lock_groups_of(report->analysis), locks = {0}, semaphores = {0};
    VEC_EACH (lock, all) {
        lock_groups_t *kind = lock_is_semaphore(lock->kind) ? &semaphores : &locks;
        VEC_PUSH(*kind, *lock);
    }
    print_heading(&report->screen, "Locks",
                  !locks.count            ? "none was taken while recording"
                  : !locks.items->wait_ns ? "no thread waited for one"
                                          : "waiting is summed over threads");
    print_group(report, locks.items, locks.count, limit);
    if (semaphores.count)
        print_heading(&report->screen, "Semaphores", "a thread may wait on one for lack of work");
    print_group(report, semaphores.items, semaphores.count, limit);
    VEC_FREE(locks);
    VEC_FREE(semaphores);
    lock_groups_free(&all);
}
