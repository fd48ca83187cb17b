// Where threads waited, and for what.
#include "base/arithmetic.h"
#include "base/compare.h"
#include "profile/idle.h"
#include "view/text/cells.h"

static const double IDLE_SHARE = 0.01;

static void add_wait(struct table *table, uint64_t ns, uint64_t all, const char *cause,
                     char *path) {
    cells_share(table, "", ns, all);
    table_word(table, duration_text((double)ns));
    table_cell(table, STYLE_PLAIN, "%s", cause);
    cell_label(table, STYLE_PLAIN, path);
}

static int longest_first(const void *left, const void *right) {
    const struct wait *a = left, *b = right;
    return COMPARE_KEYS((b->ns, a->node, a->state), (a->ns, b->node, b->state));
}

// Takes the idle threads' part out of the waits, and returns the longest of theirs.
static struct wait leave_out_idling(const struct analysis *analysis, const bool *is_idle,
                                    waits_t *waits) {
    struct map rows = {0};
    waits_t idling = {0};
    VEC_EACH (wait, *waits)
        *map_at(&rows, wait->node, wait->state) =
            (uint32_t)VEC_PUSH(idling, (struct wait){wait->node, wait->state, 0});
    VEC_EACH (wait, analysis->profile->waits) {
        const struct part *part = &analysis->parts[wait->node];
        uint32_t row = map_get(&rows, part->node, wait->state);
        if (row >= idling.count || part->thread == NONE || !is_idle[part->thread])
            continue;
        waits->items[row].ns -= wait->ns;
        idling.items[row].ns += wait->ns;
    }
    VEC_SORT(*waits, longest_first);
    VEC_SORT(idling, longest_first);
    struct wait longest = idling.count ? *idling.items : (struct wait){0};
    VEC_FREE(idling);
    map_free(&rows);
    return longest;
}

static void print_idle(struct report *report, const struct idle_threads *idle,
                       struct wait longest) {
    char *path = path_label(report, longest.node);
    print_prose(&report->screen, STYLE_DIM, "",
                "… and %s in %s idle threads, the most in %s; --limit 0 shows all",
                duration_text((double)idle->waiting_ns).text, count_text(idle->count).text, path);
    free(path);
}

void print_waits(struct report *report) {
    static const struct column columns[] = {
        {.title = "share"},
        {"", .left = true, .optional = 1},
        {.title = "waiting"},
        {"for", .left = true},
        {"call path", .left = true, .shrinks = true},
    };
    static const char *const causes[OS_STATES] = {[OS_LOCK] = "a lock", "I/O", "sleep", "other"};
    waits_t waits = waits_of(report->analysis);
    size_t limit = report->options.limit, rows = 0;
    struct idle_threads idle = idle_threads_of(report->analysis, limit ? IDLE_SHARE : 0);
    struct wait idling =
        idle.count ? leave_out_idling(report->analysis, idle.is_idle, &waits) : (struct wait){0};
    uint64_t all = 0, for_a_cpu = 0,
             least = excess(report->analysis->all.self_ns, idle.waiting_ns) / 200;
    VEC_EACH (wait, waits) {
        all += wait->ns;
        for_a_cpu += causes[wait->state] ? 0 : wait->ns;
    }
    struct table table = TABLE_OF(columns);
    VEC_EACH (wait, waits)
        if (causes[wait->state] && (!limit || (wait->ns && wait->ns >= least && rows++ < limit)))
            add_wait(&table, wait->ns, all, causes[wait->state], path_label(report, wait->node));
    // That wait is the machine's doing, and strikes whichever path is running.
    if (for_a_cpu > 10 * least)
        add_wait(&table, for_a_cpu, all, "a CPU",
                 text_of("any: other threads or programs had the CPUs"));
    if (table.cells.count || idling.ns)
        print_heading(&report->screen, "Where threads waited", NULL);
    table_print(&table, &report->screen);
    if (idling.ns)
        print_idle(report, &idle, idling);
    free(idle.is_idle);
    VEC_FREE(waits);
}
