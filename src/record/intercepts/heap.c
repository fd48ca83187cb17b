// Turns the heap's sites into figures of the profile. Counts are taken when a thread ends. What a
// site held at the peak, and what it never freed, are known only when the process ends.
#include "protocol/heap.h"

#include "plan/intercepts.h"
#include "protocol/intercepts.h"
#include "record/intercepts/state.h"

#include <string.h>

struct taken_site {
    bool placed;
    uint32_t node; // in the profile
    uint64_t allocations, bytes, temporary;
};

struct heap_harvest {
    struct taken_site sites[HEAP_SITES];
    struct heap_thread threads[ARENA_THREADS];
    int64_t floors[ARENA_PROCESSES]; // the level that counts as empty, since a reset
};

static struct heap_tables *tables_of(const struct recorder *recorder) {
    return heap_tables(recorder->arena, &recorder->settings);
}

#define EACH_SITE(site, tables)                                                                    \
    for (uint32_t site = at_most(LOAD((tables)->site_pool.used), HEAP_SITES); (site)-- > 1;)

void heap_start(struct recorder *recorder) {
    recorder->intercepts->heap = zeroed(1, sizeof *recorder->intercepts->heap);
    heap_timeline_start(recorder);
}

// The runtime does not stand around libc's free, which maps an arena for a thread that has none.
static bool is_libc_free(const struct profile *profile, uint32_t node) {
    uint32_t function = profile->nodes.items[node].function;
    return function != NONE &&
           intercept_kind(profile->functions.items[function].symbol,
                          profile->functions.items[function].aliases,
                          &(struct plan_options){.heap = true}, true) == CALL_LIBC_FREE;
}

static void take_counts(struct recorder *recorder, uint32_t number) {
    const struct heap_site *site = &tables_of(recorder)->sites[number];
    struct taken_site *taken = &recorder->intercepts->heap->sites[number];
    uint64_t temporary = take(&site->temporary, &taken->temporary);
    uint64_t allocations = take(&site->allocations, &taken->allocations);
    uint64_t bytes = take(&site->bytes, &taken->bytes);
    if (!LOAD(site->is_mapping)) {
        add_figure(recorder, taken->node, METRIC_ALLOCATIONS, allocations);
        add_figure(recorder, taken->node, METRIC_ALLOCATED, bytes);
        add_figure(recorder, taken->node, METRIC_TEMPORARY, temporary);
    } else if (allocations && !is_libc_free(&recorder->profile, taken->node)) {
        struct heap_mapping *row =
            ROW_AT(row_slot(recorder, MAPPING_ROWS, taken->node, 0),
                   recorder->profile.heap.mappings, (struct heap_mapping){.node = taken->node});
        row->calls += allocations;
        row->bytes += bytes;
    }
}

// `root` is NONE to discard them.
static void take_sizes(struct recorder *recorder, uint32_t slot, uint32_t root) {
    const struct heap_thread *shared = &tables_of(recorder)->threads[slot];
    struct heap_thread *taken = &recorder->intercepts->heap->threads[slot];
    for (uint32_t i = 0; i < SIZE_CLASSES; i++) {
        uint64_t allocations = take(&shared->sizes[i].allocations, &taken->sizes[i].allocations);
        uint64_t bytes = take(&shared->sizes[i].bytes, &taken->sizes[i].bytes);
        if (!allocations || root == NONE)
            continue;
        struct heap_sizes *row =
            ROW_AT(row_slot(recorder, SIZE_ROWS, root, i), recorder->profile.heap.sizes,
                   (struct heap_sizes){.root = root, .size_class = i});
        row->allocations += allocations;
        row->bytes += bytes;
    }
}

void heap_harvest_thread(struct recorder *recorder, const struct imported_thread *imported) {
    struct heap_tables *tables = tables_of(recorder);
    const struct thread *row = &recorder->profile.threads.items[imported->row];
    struct map siblings = {0};
    for (enum metric metric = METRIC_ALLOCATIONS; metric <= METRIC_TEMPORARY; metric++)
        profile_add_figure(&recorder->profile, NONE, metric, 0);
    for (uint32_t i = 0; i < imported->visits->count; i++) {
        uint32_t node = imported->visits->items[i].node;
        uint32_t number =
            node < arena_node_count(&recorder->settings) ? LOAD(tables->site_of_node[node]) : 0;
        if (!number || number >= HEAP_SITES || imported->placed[i] == NONE)
            continue;
        struct taken_site *taken = &recorder->intercepts->heap->sites[number];
        taken->placed = true;
        taken->node = node_of_caller(imported, i, &siblings);
        take_counts(recorder, number);
        // The next thread on this tree gets new sites, so that live blocks stay this thread's.
        // Threads that share a row share their sites too, or these would grow without end.
        if (imported->ended && !row->summed)
            STORE(tables->site_of_node[node], 0);
    }
    map_free(&siblings);
    take_sizes(recorder, imported->thread->slot, row->root);
}

// Reading a page of the arena makes it take memory, so a process that needs none is spared.
static struct site_changes *freed_elsewhere(struct heap_tables *tables, uint32_t number) {
    uint32_t process = LOAD(tables->site_owners[number]) % ARENA_PROCESSES;
    return LOAD(tables->processes[process].frees_elsewhere) ? &tables->freed_elsewhere[number]
                                                            : NULL;
}

// The frees are read first, so that a running program cannot make this negative.
static uint64_t live_bytes(struct heap_tables *tables, uint32_t number) {
    const struct heap_site *site = &tables->sites[number];
    const struct site_changes *others = freed_elsewhere(tables, number);
    uint64_t freed = LOAD(site->own.freed_bytes) + (others ? LOAD(others->freed_bytes) : 0);
    return LOAD(site->is_mapping) ? 0 : excess(LOAD(site->bytes), freed);
}

static uint64_t change_since(const struct site_changes *changes, int64_t peak) {
    return changes && LOAD(changes->since_peak.peak) == peak
               ? (uint64_t)LOAD(changes->since_peak.bytes)
               : 0;
}

static uint64_t bytes_at_peak(struct heap_tables *tables, uint32_t number, uint64_t live,
                              int64_t peak) {
    uint64_t change = change_since(&tables->sites[number].own, peak) +
                      change_since(freed_elsewhere(tables, number), peak);
    return (int64_t)change < 0 ? live - change : excess(live, change);
}

static int64_t peak_of(const struct heap_process *process) {
    return LOAD(process->live.peak) & ~PEAK_IS_HELD;
}

void heap_harvest_process(struct recorder *recorder, const struct watched_process *process) {
    struct heap_tables *tables = tables_of(recorder);
    const struct heap_process *shared = &tables->processes[process->slot];
    int64_t peak = peak_of(shared);
    EACH_SITE(number, tables) {
        const struct taken_site *taken = &recorder->intercepts->heap->sites[number];
        if (LOAD(tables->site_owners[number]) != process->slot || !taken->placed)
            continue;
        uint64_t live = live_bytes(tables, number);
        take_counts(recorder, number);
        add_figure(recorder, taken->node, METRIC_PEAK, bytes_at_peak(tables, number, live, peak));
        add_figure(recorder, taken->node, METRIC_LEAKED, live);
    }
    note_loss(recorder, process, LOAD(shared->without_site), GAP_HEAP,
              "allocations are in no figure");
    note_loss(recorder, process, LOAD(shared->without_entry), GAP_HEAP,
              "allocations are counted, but left out of the peak and the leaks");
    if (LOAD(tables->unmapped)) {
        profile_add_gap(&recorder->profile, NULL, GAP_HEAP, "a process had no address space left");
        profile_note(&recorder->profile, "A process had no address space left for --heap, so its "
                                         "allocations are in no figure.");
    }
    if (LOAD(shared->peak_in_doubt))
        profile_note(&recorder->profile,
                     "A thread of %s stopped while it was counting an allocation, so the heap's "
                     "peak may be wrong.",
                     watched_program(recorder->watched, process->program)->name);
}

struct heap_level heap_level_of(const struct recorder *recorder, uint32_t process) {
    const struct heap_process *shared = &tables_of(recorder)->processes[process];
    int64_t floor = recorder->intercepts->heap->floors[process];
    uint64_t level = (uint64_t)LOAD(shared->live.bytes);
    for (size_t i = 0; i < HEAP_ALLOWANCES && LOAD(shared->live.peak) & PEAK_IS_HELD; i++)
        level -= (uint64_t)LOAD(shared->allowances[i].left.bytes);
    int64_t live = (int64_t)level, peak = peak_of(shared);
    return (struct heap_level){live > floor ? (uint64_t)live - (uint64_t)floor : 0,
                               peak > floor ? (uint64_t)peak - (uint64_t)floor : 0};
}

static void detach_site(struct recorder *recorder, uint32_t number) {
    struct heap_tables *tables = tables_of(recorder);
    uint32_t node = LOAD(tables->sites[number].node);
    if (node < arena_node_count(&recorder->settings))
        COMPARE_AND_SWAP(tables->site_of_node[node], number, 0);
}

static void release_site(struct recorder *recorder, uint32_t number) {
    struct heap_tables *tables = tables_of(recorder);
    detach_site(recorder, number);
    tables->sites[number] = (struct heap_site){0};
    struct site_changes *others = freed_elsewhere(tables, number);
    if (others)
        *others = (struct site_changes){0};
    recorder->intercepts->heap->sites[number] = (struct taken_site){0};
    STORE(tables->site_owners[number], 0);
    if (number < LOAD(tables->site_pool.hint))
        STORE(tables->site_pool.hint, number);
    STORE(tables->full, false);
}

void heap_release(struct recorder *recorder, uint32_t process) {
    struct heap_tables *tables = tables_of(recorder);
    EACH_SITE(number, tables)
    if (LOAD(tables->site_owners[number]) == process)
        release_site(recorder, number);
    tables->processes[process] = (struct heap_process){0};
    recorder->intercepts->heap->floors[process] = 0;
    heap_timeline_forget(recorder, process);
}

// Older blocks are forgotten, like those from before an attachment. Their sites are freed by a
// later reset, once no block refers to them. A peak must never fall, so the level is raised to it.
void heap_reset(struct recorder *recorder) {
    struct heap_tables *tables = tables_of(recorder);
    EACH_SITE(number, tables) {
        struct heap_site *site = &tables->sites[number];
        if (LOAD(site->forgotten) && !live_bytes(tables, number)) {
            release_site(recorder, number);
        } else if (LOAD(tables->site_owners[number])) {
            detach_site(recorder, number);
            STORE(site->forgotten, true);
            recorder->intercepts->heap->sites[number].placed = false;
        }
    }
    EACH_PROCESS (process, recorder) {
        struct heap_process *shared = &tables->processes[(*process)->slot];
        int64_t peak = recorder->intercepts->heap->floors[(*process)->slot] = peak_of(shared);
        for (size_t i = 0; i < HEAP_ALLOWANCES; i++)
            STORE(shared->allowances[i].left.bytes, 0);
        STORE(shared->live.bytes, peak);
        STORE(shared->without_site, 0);
        STORE(shared->without_entry, 0);
        heap_timeline_forget(recorder, (*process)->slot);
    }
    EACH_THREAD (thread, recorder)
        take_sizes(recorder, (*thread)->slot, NONE);
}
