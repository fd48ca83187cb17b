// Where threads' time went, by thread and by type, for declared states and the kernel's alike.
#include "view/meters.h"

#include "base/compare.h"
#include "meters/layout.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_COLUMNS = 12,
    FIXED_COLUMNS = 3,
    FIXED_WIDTH = 48,        // roughly, with the column for the remaining states
    KERNEL_TABLE_WIDTH = 79, // enough for all its states and a shortened name
    SHARE_WIDTH = sizeof "100.0%" - 1,
    LONGEST_TITLE = 16,
    GAP = 2,
};

struct state {
    const char *name;
    uint64_t ns, entries;
};

// A thread, or all those of one type.
struct row {
    const char *type;
    int64_t id;
    uint32_t process;
    uint64_t threads;
    uint64_t real_ns, run_ns;
    uint64_t ns[MOST_COLUMNS + 1]; // after the states that have a column come all the others
};

typedef VEC(struct row) rows_t;

struct state_table {
    const struct meter_view *view;
    VEC(struct thread_state) times;
    bool (*is_running)(const char *state);
    VEC(struct state) states; // the first `columns` of them have one each
    size_t columns;
    uint64_t system_ns;
};

static int by_time(const void *first, const void *second) {
    const struct state *a = first, *b = second;
    return a->ns == b->ns ? strcmp(a->name, b->name) : descending(a->ns, b->ns);
}

static int by_run_time(const void *first, const void *second) {
    const struct row *a = first, *b = second;
    return descending(a->run_ns, b->run_ns);
}

static int by_type_and_id(const void *first, const void *second) {
    const struct row *a = first, *b = second;
    int order = strcmp(a->type, b->type);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

static void sum_states(struct state_table *table) {
    struct map known = {0};
    VEC_EACH (time, table->times) {
        struct state *state = ROW_AT(map_at(&known, (uintptr_t)time->name, 0), table->states,
                                     (struct state){.name = time->name});
        state->ns += time->ns;
        state->entries += time->entries;
        table->system_ns += time->ns;
    }
    map_free(&known);
}

static void choose_columns(struct state_table *table) {
    size_t width = FIXED_WIDTH;
    for (; table->columns < smaller(table->states.count, MOST_COLUMNS); table->columns++) {
        size_t title = smaller(strlen(table->states.items[table->columns].name), LONGEST_TITLE);
        width += GAP + larger(title, SHARE_WIDTH);
        if (table->columns && width > table->view->screen->width &&
            table->columns + 1 < table->states.count)
            break;
    }
}

static void add_time(const struct state_table *table, struct row *row,
                     const struct thread_state *time) {
    size_t column = 0;
    while (column < table->columns && table->states.items[column].name != time->name)
        column++;
    row->ns[column] += time->ns;
    row->real_ns += time->ns;
    row->run_ns += table->is_running(time->name) ? time->ns : 0;
}

static rows_t thread_rows(const struct state_table *table) {
    rows_t rows = {0};
    struct map known = {0};
    VEC_EACH (time, table->times) {
        const struct thread *thread = &table->view->profile->threads.items[time->thread];
        struct row blank = {.type = thread->type ? thread->type : "?",
                            .id = thread->id,
                            .process = thread->process,
                            .threads = thread->summed};
        add_time(table, ROW_AT(map_at(&known, time->thread, 0), rows, blank), time);
    }
    map_free(&known);
    VEC_SORT(rows, by_type_and_id);
    return rows;
}

static rows_t type_rows(rows_t threads) {
    rows_t types = {0};
    VEC_EACH (thread, threads) {
        if (!types.count || strcmp(types.items[types.count - 1].type, thread->type) != 0)
            VEC_PUSH(types, (struct row){.type = thread->type});
        struct row *type = &types.items[types.count - 1];
        type->threads += larger(thread->threads, 1);
        type->real_ns += thread->real_ns;
        type->run_ns += thread->run_ns;
        for (size_t i = 0; i < COUNT_OF(type->ns); i++)
            type->ns[i] += thread->ns[i];
    }
    return types;
}

static void add_row(const struct state_table *table, struct table *out, const struct row *row) {
    const struct profile *profile = table->view->profile;
    if (row->threads)
        table_cell(out, STYLE_PLAIN, "%s ×%s", row->type, count_text(row->threads).text);
    else if (profile->processes.count > 1 && row->id != profile->processes.items[row->process].pid)
        table_cell(out, STYLE_PLAIN, "%s %" PRId64 " in %" PRIu32, row->type, row->id,
                   profile->processes.items[row->process].pid);
    else
        table_cell(out, STYLE_PLAIN, "%s %" PRId64, row->type, row->id);
    table_word(out, duration_text((double)row->real_ns));
    table_word(out, duration_text((double)row->run_ns));
    uint64_t whole = table->view->system_shares ? table->system_ns : row->real_ns;
    for (size_t i = 0; i < out->column_count - FIXED_COLUMNS; i++)
        table_cell(out, row->ns[i] ? STYLE_PLAIN : STYLE_DIM, "%s",
                   share_text(row->ns[i], whole).text);
}

// Where a limit cuts the rows, those that ran longest stay.
static void print_rows(const struct state_table *table, const char *title, rows_t rows) {
    struct column columns[FIXED_COLUMNS + MOST_COLUMNS + 1] = {
        {title, .left = true, .shrinks = true}, {.title = "real"}, {.title = "run"}};
    char *titles[MOST_COLUMNS] = {0};
    struct table out = {columns, FIXED_COLUMNS, {0}};
    for (size_t i = 0; i < table->columns; i++) {
        char *printable = text_printable(table->states.items[i].name);
        columns[out.column_count++].title = titles[i] = text_fitted(printable, LONGEST_TITLE);
        free(printable);
    }
    if (table->columns < table->states.count)
        columns[out.column_count++].title = "(rest)";

    size_t count = rows.count, limit = table->view->limit;
    if (rows_within(count, limit) < count) {
        VEC_SORT(rows, by_run_time);
        rows.count = limit;
        VEC_SORT(rows, by_type_and_id);
    }
    VEC_EACH (row, rows)
        add_row(table, &out, row);
    table_print(&out, table->view->screen);
    print_rows_left(table->view->screen, count, limit);
    for (size_t i = 0; i < table->columns; i++)
        free(titles[i]);
}

static void print_threads_and_types(struct state_table *table, const char *title,
                                    const char *run_time) {
    struct screen *screen = table->view->screen;
    print_heading(screen, title, NULL);
    print_prose(screen, STYLE_DIM, "", "Shares of %s real time. Run time is %s.",
                table->view->system_shares ? "all threads'" : "each row's", run_time);
    choose_columns(table);
    rows_t threads = thread_rows(table), types = type_rows(threads);
    print_rows(table, "thread", threads);
    if (types.count < threads.count) {
        fputc('\n', screen->out);
        print_rows(table, "type", types);
    }
    VEC_FREE(threads);
    VEC_FREE(types);
}

static void print_state_totals(const struct state_table *table) {
    static const struct column columns[] = {
        {.title = "time"},
        {.title = "share"},
        {.title = "entries"},
        {"per entry", .optional = 1},
        {"state", .left = true, .shrinks = true},
    };
    struct table out = TABLE_OF(columns);
    __auto_type shown = table->states;
    shown.count = rows_within(shown.count, table->view->limit);
    VEC_EACH (state, shown) {
        table_word(&out, duration_text((double)state->ns));
        table_word(&out, share_text(state->ns, table->system_ns));
        table_word(&out, count_text(state->entries));
        table_word(&out, state->entries ? duration_text((double)state->ns / (double)state->entries)
                                        : (struct word){0});
        table_cell(&out, STYLE_PLAIN, "%s", state->name);
    }
    fputc('\n', table->view->screen->out);
    table_print(&out, table->view->screen);
    print_rows_left(table->view->screen, table->states.count, table->view->limit);
}

static bool is_awake(const char *state) {
    return strcmp(state, "sleep") != 0;
}

void print_declared_states(const struct meter_view *view) {
    struct state_table table = {.view = view, .is_running = is_awake};
    table.times.items = view->profile->meters.states.items;
    table.times.count = view->profile->meters.states.count;
    if (!table.times.count)
        return;
    sum_states(&table);
    VEC_SORT(table.states, by_time);
    print_threads_and_types(&table, "Thread states", "all but the state named sleep");
    print_state_totals(&table);
    VEC_FREE(table.states);
}

static bool is_on_a_cpu(const char *state) {
    return state == os_state_names[OS_RUNNING];
}

void print_kernel_states(const struct meter_view *view) {
    struct state_table table = {.view = view, .is_running = is_on_a_cpu};
    table.columns = view->screen->width >= KERNEL_TABLE_WIDTH ? OS_STATES : 0;
    for (uint32_t row = 0; row < view->profile->threads.count; row++) {
        const uint64_t *ns = view->profile->threads.items[row].os_ns;
        if (memcmp(ns, (uint64_t[OS_STATES]){0}, OS_STATES * sizeof *ns) != 0)
            for (size_t state = 0; state < OS_STATES; state++)
                VEC_PUSH(table.times,
                         (struct thread_state){os_state_names[state], row, ns[state], 0});
    }
    if (!table.times.count)
        return;
    sum_states(&table);
    print_threads_and_types(&table, "Threads, as the kernel saw them", "that on a CPU");
    VEC_FREE(table.states);
    VEC_FREE(table.times);
}
