#include "meters/copy.h"

#include "meters/windows.h"

#include <string.h>

typedef uint64_t __attribute__((may_alias)) word_t;

static void copy_words(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size / sizeof(word_t); i++) {
        uint64_t word = LOAD(((const word_t *)from)[i]);
        memcpy((char *)to + i * sizeof word, &word, sizeof word);
    }
}

static const void *in_heap(struct meter_copy *copy, uint64_t offset, size_t size) {
    if (offset >= sizeof(struct meter_arena) && offset <= METER_ARENA_SIZE - size &&
        offset % sizeof(word_t) == 0)
        return (const char *)copy->arena + offset;
    copy->damaged |= offset != 0;
    return NULL;
}

static bool fetch(struct meter_copy *copy, uint64_t offset, void *to, size_t size) {
    const void *from = in_heap(copy, offset, size);
    if (!from)
        return false;
    copy->copied += size;
    if (copy->copied > 2 * smaller(LOAD(copy->arena->header.used), METER_ARENA_SIZE)) {
        copy->damaged = true;
        return false;
    }
    copy_words(to, from, size);
    return true;
}

uint64_t meter_copy_began(const struct meter_copy *copy, enum meter_group group) {
    return larger(copy->header.opened_at, copy->header.cleared[group].at);
}

int64_t meter_copy_name(struct meter_copy *copy, uint64_t name, char text[METER_NAME_SIZE]) {
    text[0] = '\0';
    if (name % sizeof(word_t) || name > METER_NAMES_SIZE - sizeof(struct meter_name)) {
        copy->damaged = true;
        return 0;
    }
    const struct meter_name *record = (const void *)&copy->arena->names[name];
    size_t room = smaller(METER_NAME_SIZE - 1, METER_NAMES_SIZE - name - sizeof *record);
    size_t length = strnlen(record->text, room);
    memcpy(text, record->text, length);
    text[length] = '\0';
    return LOAD(record->level);
}

static void copy_buckets(struct meter_copy *copy, struct cell_copy *cell) {
    uint64_t pages[METER_PAGES];
    uint64_t counts[METER_PAGE_SIZE];
    if (!fetch(copy, cell->figures.pages, pages, sizeof pages))
        return;
    for (uint32_t page = 0; page < METER_PAGES; page++) {
        if (!fetch(copy, pages[page], counts, sizeof counts))
            continue;
        for (uint32_t i = 0; i < METER_PAGE_SIZE; i++)
            if (counts[i]) {
                VEC_PUSH(cell->values.buckets,
                         (struct bucket){page * METER_PAGE_SIZE + i, counts[i]});
                cell->values.count += counts[i];
            }
    }
}

static bool is_current(const struct meter_copy *copy, const struct meter_block *block,
                       enum meter_group group) {
    return block->cleared_at[group] >= copy->header.cleared[group].at;
}

static void copy_cells(struct meter_copy *copy, const struct meter_block *block, struct map *rows) {
    struct meter_cell figures;
    for (uint32_t at = block->latest_cell; fetch(copy, at, &figures, sizeof figures);
         at = figures.earlier) {
        if (cell_kind(figures.key) >= CELL_KINDS) {
            copy->damaged = true;
            return;
        }
        struct cell_copy cell = {.offset = at, .figures = {.key = figures.key}};
        if (is_current(copy, block, group_of(cell_kind(figures.key)))) {
            cell.figures = figures;
            copy_buckets(copy, &cell);
        }
        *map_at(rows, at, 0) = (uint32_t)VEC_PUSH(copy->cells, cell);
    }
}

static void close_interval(struct meter_copy *copy, struct cell_copy *cell, uint64_t start,
                           uint32_t thread) {
    uint64_t ticks = elapsed(start, copy->now);
    cell->open = ticks;
    cell->figures.count++;
    cell->figures.total += ticks;
    cell->figures.most = larger(cell->figures.most, ticks);
    VEC_PUSH(copy->spans, (struct meter_span){start, ticks, cell->offset, thread});
}

static void close_frame(struct meter_copy *copy, struct cell_copy *cell, struct meter_frame frame,
                        uint32_t thread) {
    uint32_t kind = cell_kind(cell->figures.key);
    frame_clip(&frame, &copy->header.cleared[group_of(kind)]);
    close_interval(copy, cell, frame.start, thread);
    if (kind != SPAN_PHASE)
        return;
    copy->has_open_phase = true;
    struct cpu_time cpu = cpu_elapsed(frame.cpu, copy->header.latest_cpu);
    cell->figures.cpu.user_ns += cpu.user_ns;
    cell->figures.cpu.system_ns += cpu.system_ns;
    if (frame.listed)
        VEC_PUSH(copy->runs, (struct meter_run){frame.run, frame.parent_run, frame.cell,
                                                frame.start, cell->open, cpu});
}

// The owner leaves an interval before it adds it to a cell, and we read the cells first, so an
// interval that ends meanwhile is never counted twice.
static void close_intervals(struct meter_copy *copy, uint32_t at, const struct map *rows) {
    struct meter_block block;
    if (!fetch(copy, at, &block, sizeof block))
        return;
    for (uint32_t level = 1; level <= smaller(block.depth, METER_DEPTH); level++) {
        struct meter_frame frame;
        if (!fetch(copy, at + sizeof block + level * sizeof frame, &frame, sizeof frame))
            break;
        uint32_t row = map_get(rows, frame.cell, 0);
        if (row != NONE)
            close_frame(copy, &copy->cells.items[row], frame, block.thread);
    }
    uint32_t row = map_get(rows, block.state, 0);
    if (row != NONE)
        close_interval(copy, &copy->cells.items[row],
                       larger(block.state_start, meter_copy_began(copy, GROUP_STATES)),
                       block.thread);
}

// Goes from the latest span back, until it meets those that the owner has overwritten meanwhile.
static void copy_spans(struct meter_copy *copy, uint32_t at, const struct meter_block *block) {
    const struct meter_block *live = in_heap(copy, at, sizeof *live);
    if (!is_current(copy, block, GROUP_TIMELINE) || !block->ring_size)
        return;
    uint64_t left = block->spans;
    for (struct meter_span span; left; left--) {
        uint64_t slot = (left - 1) % block->ring_size;
        if (!fetch(copy, block->ring + slot * sizeof span, &span, sizeof span) ||
            LOAD(live->spans) - (left - 1) >= block->ring_size)
            break;
        VEC_PUSH(copy->spans, span);
    }
    copy->dropped_spans += left;
}

static void copy_blocks(struct meter_copy *copy) {
    struct meter_block block;
    for (uint32_t at = copy->header.latest_block; fetch(copy, at, &block, sizeof block);
         at = block.earlier) {
        struct map rows = {0};
        copy_spans(copy, at, &block);
        copy_cells(copy, &block, &rows);
        close_intervals(copy, at, &rows);
        map_free(&rows);
    }
}

static void copy_threads(struct meter_copy *copy) {
    for (struct thread_copy row = {.offset = LOAD(copy->arena->header.latest_thread)};
         fetch(copy, row.offset, &row.thread, sizeof row.thread); row.offset = row.thread.earlier)
        VEC_PUSH(copy->threads, row);
}

static void copy_runs(struct meter_copy *copy) {
    for (uint64_t slot = 0; slot < smaller(copy->header.runs_ended, METER_RUN_SLOTS); slot++) {
        struct meter_run run;
        copy_words(&run, &copy->arena->runs[slot], sizeof run);
        if (run.run && run.start >= copy->header.cleared[GROUP_SCOPES].at)
            VEC_PUSH(copy->runs, run);
    }
}

// Each of the sorted rows starts with its 32-bit key.
static int by_key(const void *first, const void *second) {
    const uint32_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

void meter_copy_take(struct meter_copy *copy, const struct meter_arena *arena, uint64_t ticks) {
    *copy = (struct meter_copy){.arena = arena};
    copy_words(&copy->header, &arena->header, sizeof copy->header);
    // A process may have ended before the stop.
    copy->now = smaller(recorded_clock(copy->header.switch_word, ticks),
                        elapsed(latest_lag(&copy->header), ticks));
    copy->header.latest_cpu = meter_cpu(&copy->header);
    copy_runs(copy);
    copy_blocks(copy);
    copy_threads(copy);
    VEC_SORT(copy->threads, by_key);
    VEC_SORT(copy->cells, by_key);
    VEC_SORT(copy->runs, by_key);
}

// Where pauses come too fast to see the latest stretch whole, it is too short to matter.
static void copy_latest_stretch(struct meter_copy *copy, uint64_t *start, uint64_t *end) {
    const struct meter_pauses *pauses = &copy->arena->header.pauses;
    uint64_t turn = LOAD(pauses->turn);
    *start = LOAD(pauses->start);
    *end = LOAD(pauses->end);
    if (LOAD(pauses->turn) != turn)
        *end = 0;
    else if ((uint32_t)turn && *start > *end)
        *end = copy->now;
}

bool meter_copy_windows(struct meter_copy *copy, double ticks_per_ns) {
    struct meter_pauses *pauses = &copy->header.pauses;
    if (pauses->cleared_at < copy->header.cleared[GROUP_PAUSES].at)
        *pauses = (struct meter_pauses){.log = pauses->log};
    const struct pause_mark *log = in_heap(copy, pauses->log, METER_PAUSE_LOG * sizeof *log);
    if (!log)
        return false;
    uint64_t start, end;
    struct pause_mark next;
    copy_latest_stretch(copy, &start, &end);
    if (!pause_mark_after(log, pauses->marks, meter_copy_began(copy, GROUP_PAUSES), start, end,
                          &next))
        return pauses->marks;
    pause_windows_slide(pauses->windows, log, pauses->marks, next, ticks_per_ns);
    return true;
}

void meter_copy_free(struct meter_copy *copy) {
    VEC_EACH (cell, copy->cells)
        histogram_free(&cell->values);
    VEC_FREE(copy->threads);
    VEC_FREE(copy->cells);
    VEC_FREE(copy->runs);
    VEC_FREE(copy->spans);
}
